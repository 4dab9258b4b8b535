// One step as it ran: the page, the target, the values, the requests and the console's errors.

function requestLine([method, address, status, isWrite], page) {
  const origin = page?.match(/^https?:\/\/[^/]+/)?.[0], tone = status === 'held' || status < 400 ? 'span.soft' : 'b.bad';
  return h('span.request', {}, h(isWrite ? 'b' : 'span', {}, breakable(`${method} ${origin && address.startsWith(`${origin}/`) ? address.slice(origin.length) : address} `)), h(tone, {}, status));
}

function replayPanel(model, onChange) {
  const panel = h('section.card', {hidden: true, 'aria-label': 'Step'});
  let shown = null;

  function show(index) {
    const entry = model.played[shown = index];
    panel.hidden = !entry;
    if (entry) draw(entry);
    onChange();
  }
  function move(words, label, index) {
    return h('button', {type: 'button', 'aria-label': label, disabled: !model.played[index], onclick() {
      show(index);
      panel.querySelector(`[aria-label="${label}"]:enabled`)?.focus();
    }}, words);
  }
  function draw(entry) {
    const rounds = model.played.flatMap((each, index) => each.step === entry.step ? [index] : []), round = rounds.indexOf(shown);
    const picker = rounds.length > 1 && h('label.soft', {}, 'Time ', h('input', {type: 'number', min: 1, max: rounds.length, value: round + 1, 'aria-label': 'Which time',
      onchange: event => show(rounds[event.target.value - 1] ?? shown)}), ` of ${rounds.length}`);
    put(panel,
      h('div.row.steps', {}, h('h3', {}, `Step ${entry.step}: ${entry.action}`), h('span.soft', {}, `${spaced(entry.status)}, ${duration(entry.seconds)}`),
        h('span.row.end', {}, picker, move('←', 'The step before', shown - 1), move('→', 'The step after', shown + 1), h('button', {type: 'button', onclick: () => show(null)}, 'Close'))),
      entry.picture ? drawingOf(model.id, entry.picture, `The page at step ${entry.step}`) : h('p.soft', {}, 'This step has no picture.'),
      h('dl', {}, fact('Page', entry.url && h('span.request', {}, breakable(entry.url))), fact('Target', entry.target), fact('Values', spans(pairs(entry.values))),
        fact('Requests', (entry.requests || []).map(request => requestLine(request, entry.url))), fact('Console', (entry.console || []).map(text => h('span.request.bad', {}, text)))));
  }
  function showStep(number) {
    show(model.played.findLastIndex(entry => entry.step === number));
    panel.scrollIntoView({block: 'nearest'});
  }
  return {panel, show, showStep, get step() { return model.played[shown]?.step; }};
}
