// An alert as a card.

const MAX_CARDS = 60;

function trialLine(trial) {
  const [sign, tone, meaning] = trial.worked === null ? ['…', 'accent', 'trying'] : trial.worked ? ['✓', 'good', 'worked'] : ['✕', 'bad', 'did not help'];
  return h('span', {}, h(`b.${tone}`, {role: 'img', 'aria-label': meaning}, sign), ` ${trial.detail || spaced(trial.strategy)}`);
}

function outcomePill(alert) {
  const [outcome, tone] = alert.resolved ? ['Recovered', 'good'] : alert.closed ? ['Not recovered', 'bad'] : ['Recovering', 'accent'];
  return h(`span.pill.${tone}`, {}, outcome);
}

// The newest alert in a line or two, for the top of the page.
function alertLine(alert, showAll) {
  const isSaid = alert.headline?.toLowerCase().includes(alert.seen.split(';')[0].toLowerCase());
  return [outcomePill(alert), h('p', {}, h('b', {}, `Step ${alert.step}, ${alert.action}. `), alert.headline || '', ' ', !isSaid && h('span.soft', {}, sentence(shortened(alert.seen, 200)))),
    h('button', {type: 'button', onclick: showAll}, 'Details')];
}

function alertCard(run, alert) {
  const pictures = h('div.pictures', {}, ['before', 'after'].filter(moment => alert.pictures[moment]).map(moment => h('figure', {},
    h('button', {type: 'button', 'aria-label': `Enlarge the page ${moment}`, onclick: () => pictures.classList.toggle('large')},
      h('img', {src: pictureAddress(run, alert.pictures[moment]), alt: `The page ${moment}`, loading: 'lazy'})),
    h('figcaption', {}, moment === 'before' ? 'Before' : 'After'))));
  return h('article.card', {'aria-label': `Alert ${alert.number + 1}`},
    h('div.row', {}, h('h3', {}, `Step ${alert.step}: ${alert.action}`), outcomePill(alert)),
    alert.headline && h('p', {}, alert.headline),
    h('div.alert-body', {},
      h('dl', {},
        fact('Expected', alert.expected), fact('Evidence', spans(alert.evidence)),
        fact('Noticed by', alert.detectors.map(spaced).join(', ')),
        fact('Diagnosis', `${spaced(alert.diagnosis)}, ${percent(alert.confidence)} sure`),
        fact('Hypotheses', alert.hypotheses.slice(0, 3).map(each => h('span.guess', {}, h('span', {}, each.words), meter(each.probability), h('span', {}, percent(each.probability))))),
        fact('Gave up', alert.retracted.slice(0, 6).map(belief => h('s', {}, belief))),
        fact('Ruled out', alert.ruled_out?.map(spaced).join(', ')),
        fact('Case reused', alert.case && (report ? `Case ${alert.case}` : h('a', {href: `#/cases/${alert.case}`}, `Case ${alert.case}`))),
        fact('Tried', alert.tried.map(trialLine)), fact('Held back', spans(alert.resolved ? [] : alert.withheld))),
      pictures));
}

// Redraw only the cards that changed, so that focus and enlarged screenshots survive.
function alertList(model) {
  const list = h('div.stack'), drawn = new Map();
  function draw() {
    for (const alert of model.alerts.slice(-MAX_CARDS)) {
      const old = drawn.get(alert.number);
      if (old?.version === alert.version) continue;
      const card = alertCard(model.id, alert);
      if (old) old.card.replaceWith(card); else list.prepend(card);
      drawn.set(alert.number, {card, version: alert.version});
    }
    while (list.children.length > MAX_CARDS) list.lastChild.remove();
  }
  return {list, draw};
}
