// One run: its screenshot, plan, detectors and alerts.

const SIGNS = {passed: ['✓', 'good'], recovered: ['✓', 'warn'], by_hand: ['✓', 'accent'], resumed: ['↷', 'soft'], skipped: ['–', 'soft'], held: ['‖', 'soft'], failed: ['✕', 'bad']};
const POLL_MS = 300;

// A step that has run is shown with the values of its last time.
function planLine(model, {step, action, depth, group}, replay) {
  const seen = model.steps.get(step), now = model.current?.step === step, round = model.rounds.get(step);
  const [sign, tone] = now ? ['▸', 'accent'] : SIGNS[seen?.status] || [group ? '' : '·', 'soft'];
  const words = h(seen || now ? 'span.words' : 'span.words.soft', {}, now ? model.current.action : seen && !group ? seen.action : action,
    now && model.subgoals.map(subgoal => h('div.soft', {}, `↳ ${subgoal}`)));
  words.style.paddingLeft = `${(depth || 0) * 14}px`;
  return h('li', {'aria-current': now && 'step'}, h('button', {type: 'button', disabled: !seen, 'aria-pressed': String(replay.step === step), 'data-step': step},
    h(`span.sign.${tone}`, {role: 'img', 'aria-label': now ? 'now' : spaced(seen?.status || 'to do')}, sign),
    h('span.number', {}, step), words, seen?.status === 'by_hand' && h('span.soft', {}, 'by hand'), seen?.times > 1 && h('span.soft', {}, `×${seen.times}`),
    round && h('span.soft', {}, `${round.done + 1} of ${round.of}`)));
}

function outputsOf(outputs) {
  const rows = value => {
    const names = Object.keys(value[0]);
    return [table(names, value.slice(0, 50).map(row => names.map(name => String(row[name] ?? '')))).firstChild, value.length > 50 && h('span.soft', {}, `and ${value.length - 50} more rows`)];
  };
  const shown = value => !Array.isArray(value) ? (typeof value === 'string' ? value : JSON.stringify(value)) : value[0] && typeof value[0] === 'object' ? rows(value) : shortened(value.join(', '), 2000);
  return h('dl.outputs', {tabindex: 0}, Object.entries(outputs).map(([name, value]) => fact(name, shown(value) || '(empty)')));
}

function endingCard({ending, drifts, warnings, outcome, status}) {
  const {reason, in_doubt: doubts = [], outputs} = ending || {}, hasOutputs = Object.keys(outputs || {}).length > 0, isSettled = status === 'settled';
  const settled = [outcome?.settled && `A person settled its write as “${outcome.settled}”. `, outcome?.finished_by && ['The job was finished by run ', runLink(outcome.finished_by), '.']].filter(Boolean);
  const lines = [settled.length > 0 && h('p.good', {}, settled), reason && status !== 'closed' && h(isSettled ? 'p.soft' : 'p', {}, sentence(isSettled ? reason.replace(/\. Parked: .*/, '') : reason)),
    ...warnings.map(text => h('p.warn', {}, `Warning: ${text}`)), ...drifts.map(each => h('p.warn', {}, `Drifting: step ${each.step}, ${each.action}: ${each.drift}.`)),
    ...(isSettled ? [] : doubts).map(doubt => h('p.warn', {}, `In doubt: step ${doubt.step}, ${[doubt.action, ...pairs(doubt.values)].join(', ')}. It may have taken effect.`)),
    outcome?.in_inbox && status !== 'parked' && h('p', {}, h('a', {href: '#/inbox'}, 'Deal with it in the inbox')), hasOutputs && outputsOf(outputs)].filter(Boolean);
  return lines.length > 0 && h('section.card', {'aria-label': 'Result'}, h('h2', {}, 'Result'), lines);
}

function itemsCard(items) {
  const open = items.filter(item => !['done', 'held'].includes(item.status));
  return items.length > 0 && h('section.card', {'aria-label': 'Items'}, h('h2', {}, `Items: ${items.filter(item => item.status === 'done').length} done in this run`),
    open.slice(-MAX_CARDS).map(({key, status, reason}) => h('p.warn', {}, `${key}, ${status.replace('_', ' ')}: ${reason}`)));
}

function runView(view, model) {
  const alerts = alertList(model), asking = askingPanel(model), {screen} = asking, replay = replayPanel(model, draw);
  const [title, progress, graphs, newest] = [h('div.row'), h('div'), h('div.plots'), h('section.card.newest', {'aria-label': 'Newest alert', hidden: true})];
  // The lines are redrawn while a run goes on, and a click that spans that would be lost.
  const choose = event => event.target.closest('button:enabled') && replay.showStep(Number(event.target.closest('button').dataset.step));
  const plan = h('ol.plan', {'aria-label': 'Plan', onpointerdown: event => event.pointerType === 'mouse' && choose(event), onclick: choose});
  const [ending, alertsTitle, noAlerts, thoughts] = [h('div.stack', {hidden: true}), h('h2'), h('p.card.empty', {}, 'No alerts.'), h('section.card', {hidden: true})];
  put(view, title, newest, ending,
    h('div.columns', {},
      h('div.stack', {}, replay.panel, screen.panel, h('section.card.later', {}, h('h2', {}, 'Detectors'), graphs)),
      h('div.stack', {}, !report && asking.panel, h('section.card', {}, h('div.row', {}, h('h2', {}, 'Plan'), h('span.soft.end', {}, 'Click a step to see it')), progress, plan), thoughts)),
    alertsTitle, noAlerts, alerts.list);
  let shownAlert, hasOpenedLast = false;

  function draw() {
    const focused = plan.contains(document.activeElement) && document.activeElement.dataset.step, alert = model.alerts.at(-1);
    document.title = `${model.status === 'asking' ? '● ' : ''}${model.task || 'Run'} · unstuck`;
    put(title, h('h1', {}, report || kept || !model.task ? model.task || 'Starting' : jobLink(model.task)), pill(model.isPaused && model.live ? 'closed' : model.status), model.mode === 'dry run' && h('span.pill.soft', {}, 'Dry run'),
      h('span.soft.end', {}, `${counted(model.done, 'step')} · ${counted(model.alerts.length, 'alert')} · ${duration(model.at)} · `, h('span.id', {}, model.id)));
    if (alert && shownAlert !== (shownAlert = `${alert.number} ${alert.version}`)) put(newest, alertLine(alert, () => alertsTitle.scrollIntoView())).hidden = false;
    put(ending, !model.live && endingCard(model), itemsCard(model.items)).hidden = !ending.children.length;
    put(progress, meter(model.progress));
    put(plan, model.outline.map(line => planLine(model, line, replay)));
    if (focused) plan.querySelector(`[data-step="${focused}"]`).focus({preventScroll: true});
    const now = plan.querySelector('[aria-current]');
    if (now && !plan.matches(':hover,:focus-within')) plan.scrollTop = now.offsetTop - plan.clientHeight / 2;
    put(thoughts, h('h2', {}, 'Model and skills'), model.thoughts.slice(-12).map(text => h('p.soft', {}, text))).hidden = !model.thoughts.length;
    put(graphs, plots(model.readings));
    put(alertsTitle, `Alerts${model.alerts.length > MAX_CARDS ? `, the latest ${MAX_CARDS} of ${model.alerts.length}` : ''}`);
    noAlerts.hidden = model.alerts.length > 0;
    const isOver = !model.live || Boolean(report);
    if (isOver) screen.showLast();
    screen.panel.hidden = !replay.panel.hidden || (isOver && screen.isBlank);
    alerts.draw();
    asking.draw();
    if (isOver && screen.isBlank && !hasOpenedLast && model.played.some(entry => entry.picture)) {
      hasOpenedLast = true;
      replay.show(model.played.findLastIndex(entry => entry.picture));
    }
  }
  return {draw, asking, screen, redrawAlerts: () => model.alerts.forEach(alert => model.change(alert, {}))};
}

// With `isOwn`, the server is the run's own and stops with it, so the page takes what it will need.
async function showRun(view, id, isShown, isOwn) {
  const model = new RunModel(id), {draw, asking, screen, redrawAlerts} = runView(view, model);
  if (report) {
    report.entries.forEach(entry => model.take(entry));
    Object.assign(model, {live: report.live, outcome: report.outcome});
    return draw();
  }
  for (let offset = 0, polls = 0; isShown(); polls++) {
    const news = await api(`runs/${id}?from=${offset}`).catch(error => model.ending || showProblem(error.message));
    if (!isShown()) return;
    if (!news?.entries) {
      [model.question, model.parked] = [null, null];
      document.querySelector('nav').hidden = Boolean(model.ending && isOwn);
      asking.draw();
      await sleep(1000);
      continue;
    }
    const before = JSON.stringify([model.status, model.outcome]);
    showProblem('');
    document.querySelector('nav').hidden = false;
    news.entries.forEach(entry => model.take(entry));
    Object.assign(model, {live: news.live, parked: news.parked, problem: news.problem, resuming: news.resuming});
    offset = news.offset;
    if (news.next_run && model.wasResuming) return void (location.hash = `#/run/${news.next_run}`);
    model.wasResuming ||= Boolean(news.parked);
    if (news.own && news.own !== id && !location.hash.startsWith('#/run/')) return route();
    if (isOwn && model.ending && kept?.run !== id) {
      await api(`runs/${id}/pictures`).then(pictures => { kept = {...pictures, run: id}; redrawAlerts(); }, () => {});
    } else if (!model.live && model.status !== 'passed' && polls % 3 === 0) {
      model.outcome = await api(`runs/${id}/outcome`).catch(() => model.outcome);
    }
    if (!polls || news.entries.length || before !== JSON.stringify([model.status, model.outcome])) draw(); else asking.draw();
    if (model.live) await screen.renew();
    if (news.entries.length <= 1000) await sleep(model.live || model.resuming ? POLL_MS : 1000);
  }
}
