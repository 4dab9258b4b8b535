// The views that are tables: cases, and the steps that most often need recovery.

function table(names, rows, whenEmpty) {
  if (!rows.length) return h('p.card.empty', {}, whenEmpty);
  return h('section.card', {}, h('table', {}, h('thead', {}, h('tr', {}, names.map(name => h('th', {scope: 'col'}, name)))),
    h('tbody', {}, rows.map(cells => h('tr', {}, cells.map((cell, index) => h('td', {'data-name': names[index]}, h('span', {}, cell))))))));
}

async function showCases(view, number) {
  const cases = await api('cases'), list = h('div');
  const remedy = each => [sentence(each.remedy_words), each.detail && h('div.soft', {}, sentence(each.detail))];
  const matches = (each, words) => /^#\d+$/.test(words) ? `#${each.id}` === words : spaced(JSON.stringify(each)).toLowerCase().includes(spaced(words).toLowerCase());
  const draw = () => put(list, table(['Case', 'Step', 'Cause', 'Remedy', 'Worked', 'Last used'], cases.filter(each => matches(each, filter.value)).map(each => [
    `#${each.id}`, [each.step, h('div.soft', {}, each.site)], sentence(each.cause_words), remedy(each),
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
