// The fleet's open questions.

function fleetCard({job, task, serial, ...question}) {
  return h('section.card.asking', {'aria-label': job}, h('div.row', {}, h('h2', {}, task), h('span.soft.end', {}, job)),
    questionBody({...question, picture: ''}, text => api('fleet', {job, serial, text})));
}

async function showFleet(view, isShown) {
  const list = h('div.stack'), none = h('p.card.empty', {hidden: true}, 'No job is waiting for a person.'), cards = new Map();
  put(view, h('h1', {}, 'The fleet’s questions'), none, list);
  for (; isShown(); await sleep(1500)) {
    const questions = await api('fleet').then(open => (showProblem(''), open), error => void showProblem(error.message));
    if (!questions) continue;
    keepCards(list, cards, new Map(questions.map(each => [`${each.job} ${each.serial}`, each])), fleetCard);
    none.hidden = cards.size > 0;
  }
}
