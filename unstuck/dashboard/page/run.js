// One run: its screenshot, plan, detectors and alerts.

const SIGNS = {passed: ['✓', 'good'], recovered: ['✓', 'warn'], resumed: ['↷', 'soft'], skipped: ['–', 'soft'], held: ['‖', 'soft'], failed: ['✕', 'bad']};
const POLL_MS = 300;

function planLine(model, {step, action, depth, group}) {
  const seen = model.steps.get(step), now = model.current?.step === step, round = model.rounds.get(step);
  const [sign, tone] = now ? ['▸', 'accent'] : SIGNS[seen?.status] || [group ? '' : '·', 'soft'];
  const words = h(seen || now ? 'span.words' : 'span.words.soft', {}, now ? model.current.action : seen?.times === 1 && !group ? seen.action : action,
    now && model.subgoals.map(subgoal => h('div.soft', {}, `↳ ${subgoal}`)));
  words.style.paddingLeft = `${(depth || 0) * 14}px`;
  return h('li', {'aria-current': now && 'step'}, h(`span.sign.${tone}`, {role: 'img', 'aria-label': now ? 'now' : seen?.status || 'to do'}, sign),
    h('span.number', {}, step), words, seen?.times > 1 && h('span.soft', {}, `×${seen.times}`),
    round && h('span.soft', {}, `${round.done + 1} of ${round.of}`));
}

function endingCard({reason, in_doubt: doubts, outputs}, {drifts, warnings}) {
  const hasOutputs = Object.keys(outputs || {}).length > 0;
  return (reason || hasOutputs || drifts.length + warnings.length > 0) && h('section.card', {}, h('h2', {}, 'Result'), reason && h('p', {}, reason),
    warnings.map(text => h('p.warn', {}, `Warning: ${text}`)),
    drifts.map(each => h('p.warn', {}, `Drifting: step ${each.step}, ${each.action}: ${each.drift}.`)),
    doubts.map(doubt => h('p.warn', {}, `In doubt: step ${doubt.step}, ${doubt.action}. It may have taken effect.`)),
    hasOutputs && h('pre', {tabindex: 0}, JSON.stringify(outputs, null, 2).slice(0, 20000)));
}

function itemsCard(items) {
  const open = items.filter(item => !['done', 'held'].includes(item.status));
  return items.length > 0 && h('section.card', {'aria-label': 'Items'}, h('h2', {}, `Items: ${items.filter(item => item.status === 'done').length} done in this run`),
    open.slice(-MAX_CARDS).map(({key, status, reason}) => h('p.warn', {}, `${key}, ${status.replace('_', ' ')}: ${reason}`)));
}

async function showRun(view, id, isShown) {
  const model = new RunModel(id), alerts = alertList(model);
  const [title, address, plan, progress, graphs] = [h('div.row'), h('span.address'), h('ol.plan', {tabindex: 0, 'aria-label': 'Plan'}), h('div'), h('div.plots')];
  const picture = h('img', {alt: 'The browser', hidden: true, draggable: 'false'}), blank = h('span.soft', {}, 'No picture yet');
  const screen = h('div.screen', {role: 'group', 'aria-label': 'The browser'}, picture, blank), asking = askingPanel(model, screen, picture);
  const [ending, alertsTitle, noAlerts] = [h('div.stack', {hidden: true}), h('h2'), h('p.card.empty', {}, 'No alerts.')];
  const thoughts = h('section.card', {hidden: true});
  const browser = h('section.card', {}, h('div.row', {}, h('h2', {}, 'Browser'), address, !report && asking.takeOver), screen, !report && asking.extras);
  put(view, title, ending,
    h('div.columns', {},
      h('div.stack', {}, browser, h('section.card.later', {}, h('h2', {}, 'Detectors'), graphs)),
      h('div.stack', {}, !report && asking.panel, h('section.card', {}, h('h2', {}, 'Plan'), progress, plan), thoughts)),
    alertsTitle, noAlerts, alerts.list);

  const showPicture = source => { [picture.src, picture.hidden, blank.hidden] = [source, false, true]; };
  function draw() {
    document.title = `${model.status === 'asking' ? '● ' : ''}${model.task || 'Run'} · unstuck`;
    put(title, h('h1', {}, model.task || 'Starting'), pill(model.status),
      h('span.soft.end', {}, `${counted(model.done, 'step')} · ${counted(model.alerts.length, 'alert')} · ${duration(model.at)} · ${id}`));
    put(ending, model.ending && endingCard(model.ending, model), itemsCard(model.items)).hidden = !ending.children.length;
    put(progress, meter(model.progress));
    put(plan, model.outline.map(line => planLine(model, line)));
    const now = plan.querySelector('[aria-current]');
    if (now && !plan.matches(':hover,:focus')) plan.scrollTop = now.offsetTop - plan.clientHeight / 2;
    put(thoughts, h('h2', {}, 'Model and skills'), model.thoughts.slice(-12).map(text => h('p.soft', {}, text))).hidden = !model.thoughts.length;
    put(graphs, plots(model.readings));
    put(alertsTitle, `Alerts${model.alerts.length > MAX_CARDS ? `, the latest ${MAX_CARDS} of ${model.alerts.length}` : ''}`);
    [address.textContent, noAlerts.hidden] = [model.url, model.alerts.length > 0];
    if ((!model.live || report) && model.picture) showPicture(pictureAddress(id, model.picture));
    browser.hidden = (!model.live || Boolean(report)) && picture.hidden;
    alerts.draw();
  }

  async function renewPicture() {
    const blob = await fetch(pictureAddress(id, 'live.jpg')).then(reply => reply.blob(), () => null), old = picture.src;
    if (!blob?.size || !model.live) return;
    const next = Object.assign(new Image(), {src: URL.createObjectURL(blob)});
    await next.decode().then(() => showPicture(next.src), () => {});
    URL.revokeObjectURL(old);
  }

  if (report) {
    report.entries.forEach(entry => model.take(entry));
    model.live = report.live;
    return draw();
  }
  for (let offset = 0, first = true; isShown(); first = false) {
    const news = await api(`runs/${id}?from=${offset}`).catch(error => model.ending || showProblem(error.message));
    if (!isShown()) return;
    if (news?.entries) {
      const before = model.status;
      showProblem('');
      news.entries.forEach(entry => model.take(entry));
      Object.assign(model, {live: news.live, parked: news.parked, problem: news.problem, resuming: news.resuming});
      offset = news.offset;
      if (news.next_run && model.wasResuming) return void (location.hash = `#/run/${news.next_run}`);
      model.wasResuming ||= Boolean(news.parked);
      if (first || news.entries.length || before !== model.status) draw();
      if (news.own && news.own !== id && !location.hash.startsWith('#/run/')) return route();
    } else {
      [model.question, model.parked] = [null, null];
    }
    asking.draw();
    if (model.live && news?.entries) await renewPicture();
    if (!(news?.entries?.length > 1000)) await sleep(model.live || model.resuming ? POLL_MS : 1000);
  }
}
