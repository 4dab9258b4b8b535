// The views that are tables: runs, cases, and the steps that most often need recovery.

function table(names, rows, whenEmpty) {
  if (!rows.length) return h('p.card.empty', {}, whenEmpty);
  return h('section.card', {}, h('table', {}, h('thead', {}, h('tr', {}, names.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', {}, rows.map(cells => h('tr', {}, cells.map((cell, index) => h('td', {'data-name': names[index]}, h('span', {}, cell))))))));
}

async function showRuns(view, isShown) {
  for (let drawn; isShown(); await sleep(1500)) {
    const {runs} = await api('runs');
    if (!isShown() || drawn === (drawn = JSON.stringify(runs))) continue;
    put(view, h('h1', {}, 'Runs'), table(['Task', 'Status', 'Began', 'Took', 'Alerts', 'Reason'], runs.map(run => [
      h('a', {href: `#/run/${run.run}`}, run.task || run.run), pill(run.status), run.began, run.seconds ? duration(run.seconds) : '',
      run.seconds ? run.troubles : '', h('span.soft', {}, (run.reason || '').slice(0, 140)),
    ]), 'No runs in this folder yet. Start one with: unstuck run task.yaml'));
  }
}

async function showCases(view, number) {
  const cases = await api('cases'), list = h('div');
  const remedy = each => [spaced(each.strategy), Object.keys(each.params).length > 0 && h('div.soft', {}, h('code', {}, JSON.stringify(each.params)))];
  const matches = (each, words) => /^#\d+$/.test(words) ? `#${each.id}` === words : spaced(JSON.stringify(each)).toLowerCase().includes(spaced(words).toLowerCase());
  const draw = () => put(list, table(['Case', 'Step', 'Cause', 'Remedy', 'Worked', 'Last used'], cases.filter(each => matches(each, filter.value)).map(each => [
    `#${each.id}`, [each.step, h('div.soft', {}, each.site)], spaced(each.cause), remedy(each),
    [`${each.successes} of ${each.successes + each.failures}`, meter(each.successes / (each.successes + each.failures || 1))], new Date(each.used_at * 1000).toLocaleDateString(),
  ]), cases.length ? 'No case matches.' : 'No cases yet. Each remedy that a run tries becomes one.'));
  const filter = h('input.end', {type: 'search', 'aria-label': 'Filter the cases', placeholder: 'Filter', value: number ? `#${number}` : '', oninput: draw});
  put(view, h('div.row', {}, h('h1', {}, 'Cases'), filter), list);
  draw();
}

async function showTrouble(view) {
  const steps = await api('trouble');
  put(view, h('h1', {}, 'Weak steps'), h('p.soft', {}, 'The steps that need recovery most often. Fixing these in the task saves the most time.'),
    table(['Task', 'Step', 'In runs', 'Usual cause', 'Recovered', 'Time lost'], steps.map(each => [
      each.task, `${each.step}. ${each.action}`, [`${each.runs} of ${each.of}`, meter(each.runs / each.of)], spaced(each.cause), `${each.recovered} of ${each.alerts}`, duration(each.seconds),
    ]), 'No step has needed recovery.'));
}
