// The runs by job, and one job's page.

const FILTERS = {'': 'Every status', needs: 'Needs a person', failed: 'Failed', warned: 'With warnings', passed: 'Passed'};

const addressOf = (view, query, changes) => `#/${view}?${new URLSearchParams(Object.entries({...Object.fromEntries(query), ...changes}).filter(([, value]) => value))}`;
const jobLink = (task, words = task || 'No name') => h('a', {href: `#/job?${new URLSearchParams({task})}`}, words);

function pager({page, pages}, view, query) {
  const link = (words, to) => to >= 1 && to <= pages ? h('a', {href: addressOf(view, query, {page: to})}, words) : h('span.soft', {}, words);
  return pages > 1 && h('div.row.pager', {role: 'navigation', 'aria-label': 'Pages'}, link('Previous', page - 1), `Page ${page} of ${pages}`, link('Next', page + 1));
}

// They change the query in place, so that the box keeps the focus.
function filters(view, query, refresh) {
  const set = name => event => {
    query.set(name, event.target.value);
    query.delete('page');
    history.replaceState(null, '', addressOf(view, query, {}));
    refresh();
  };
  return h('span.row.end', {}, h('input', {type: 'search', 'aria-label': 'Filter the runs', placeholder: 'Filter', value: query.get('q') || '', oninput: set('q')}),
    h('select', {'aria-label': 'Status', onchange: set('status')}, Object.entries(FILTERS).map(([value, words]) => h('option', {value, selected: value === query.get('status')}, words))));
}

// Draws what `address` gives whenever that has changed. Returns a function that does so at once.
function following(address, draw, isShown) {
  let drawn, latest = 0;
  async function refresh() {
    const mine = ++latest, data = await api(address()).then(found => (showProblem(''), found), error => void showProblem(error.message));
    if (data && mine === latest && isShown() && drawn !== (drawn = JSON.stringify(data))) draw(data);
  }
  (async () => { for (; isShown(); await sleep(2000)) await refresh(); })();
  return refresh;
}

// The newest is on the right. With `isTall`, a bar's height is the run's time.
function nightBars(runs, isTall) {
  const longest = Math.max(...runs.map(run => run.seconds || 0), 0.1);
  return h(isTall ? 'div.nights.tall' : 'div.nights', {}, runs.map(run => {
    const [words, tone] = STATUSES[run.status], title = `${run.began}: ${words}${run.seconds ? `, ${duration(run.seconds)}` : ''}`;
    const bar = h(`a.${run.warnings && tone === 'good' ? 'warn' : tone}`, {href: `#/run/${run.run}`, title, 'aria-label': title, tabindex: -1});
    if (isTall) bar.style.height = `${Math.max(8, 100 * (run.seconds || 0) / longest)}%`;
    return bar;
  }));
}

function runsTable(runs, whenEmpty) {
  const remark = run => [run.mode === 'dry run' && 'Dry run. ', run.finished_by && [runLink(run.finished_by, 'Finished by a later run'), '. '],
    run.warnings > 0 && h('span.warn', {}, `${counted(run.warnings, 'warning')}. `), run.reason && h('span.soft', {}, sentence(shortened(run.reason, 140)))];
  return table(['Began', 'Status', 'Took', 'Alerts', 'Remarks'], runs.map(run => [
    h('time', {}, runLink(run.run, run.began)), pill(run.status), run.seconds ? h('time', {}, duration(run.seconds)) : '', run.troubles || '', remark(run)]), whenEmpty);
}

function showJobs(view, query, isShown) {
  const list = h('div.stack'), isFiltered = () => query.get('q') || query.get('status');
  const card = job => h('section.card.job', {'aria-label': job.task},
    h('div.row', {}, h('h3', {}, jobLink(job.task)), job.waiting > 0 && h('a.pill.warn', {href: '#/inbox'}, `${job.waiting} waiting`),
      h('span.soft.end', {}, Object.entries(job.statuses).map(([status, count]) => `${count} ${STATUSES[status][0].toLowerCase()}`).join(' · '))),
    job.count > 3 && nightBars(job.runs), runsTable(job.runs.slice(0, 3)).firstChild,
    job.count > 3 && h('a', {href: addressOf('job', query, {task: job.task, page: ''})}, `All ${job.count} runs`));
  const refresh = following(() => `jobs?${query}`, data => put(list, data.jobs.map(card), pager(data, 'runs', query),
    !data.total && h('p.card.empty', {}, isFiltered() ? 'No run matches.' : 'No runs in this folder yet. Start one with: unstuck run task.yaml')), isShown);
  put(view, h('div.row', {}, h('h1', {}, 'Runs'), filters('runs', query, refresh)), list);
}

function showJob(view, query, isShown) {
  const [task, runs, nights, rest] = [query.get('task') || '', h('div.stack'), h('div'), h('div.stack')];
  query.set('task', task);
  const refresh = following(() => `runs?${query}`, data => put(runs, runsTable(data.runs, 'No run matches.'), pager(data, 'job', query)), isShown);
  const sent = write => [h('span.request', {}, breakable(`${write.method} ${write.address}`)), h('div.soft', {}, pairs(write.values).join('; '))];
  const part = (title, content, isOpen) => h('details', {open: isOpen}, h('summary', {}, title), content);
  following(() => `job?${new URLSearchParams({task})}`, job => {
    const wasOpen = [...rest.children].map(each => each.open), total = Object.values(job.counts).reduce((sum, count) => sum + count, 0);
    put(nights, job.nights.length > 0 && h('section.card', {'aria-label': 'Nights'}, h('h2', {}, `The last ${counted(job.nights.length, 'night')}, by how long they took`), nightBars(job.nights, true)));
    put(rest,
      part(`Warnings: ${job.warnings.length || 'none'}`, table(['Run', 'Warning'], job.warnings.map(each => [h('time', {}, runLink(each.run, each.began)), sentence(each.text)]), 'No warnings.'), wasOpen[0]),
      part(`Items: ${Object.entries(job.counts).map(([status, count]) => `${count} ${spaced(status)}`).join(', ') || 'none'}`, [table(['Key', 'Status', 'When', 'Reason'], job.items.map(item => [
        item.key, pill(item.status), h('time', {}, runLink(item.run, moment(item.time * 1000))), sentence(shortened(item.reason || '', 200))]), 'This job has no items with a key.'),
      total > job.items.length && h('p.soft', {}, `${total - job.items.length} more are shown by: unstuck items list`)], wasOpen[1]),
      part(`Writes: ${job.writes.length ? `the latest ${job.writes.length}` : 'none'}`, table(['When', 'Step', 'Request', 'Outcome'], job.writes.map(write => [
        h('time', {}, runLink(write.run, moment(write.time))), write.step, sent(write), pill(write.fate)]), 'This job has sent no writes.'), wasOpen[2]));
  }, isShown);
  put(view, h('h1', {}, task), nights, rest, h('div.row', {}, h('h2', {}, 'Runs'), filters('job', query, refresh)), runs);
}
