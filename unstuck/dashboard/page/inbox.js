// Everything that waits for a person, the oldest first.

const KINDS = {asking: ['Asking now', 'warn'], parked: ['Parked', 'warn'], doubt: ['Write in doubt', 'bad'], stopped: ['Stopped', 'soft']};

function inboxCard(card, tell) {
  const [words, tone] = card.settled || card.is_released ? ['Settled', 'good'] : KINDS[card.kind];
  // The card may be gone by the time that an answer is refused.
  const send = (path, body) => api(path, body).then(() => tell(`${card.task}: your answer was taken.`, 'good'), error => { tell(`${card.task}: ${error.message}`, 'warn'); throw error; });
  const goOn = card.run && h('div.row', {}, h('button.main', {type: 'button', onclick: () => send(`runs/${card.run}/finish`, {text: ''}).catch(() => {})}, 'Go on with the job'),
    h('span.soft', {}, 'It starts where this run stopped, and asks here if it has to.'));
  const body = card.resuming ? h('p.soft', {}, 'The job is going on…')
    : card.kind === 'stopped' ? [h('p.question', {}, card.settled ? `Its write was settled as “${card.settled}”. The rest of the job is still to do.` : sentence(card.text || '')), goOn]
      : [questionBody(card.question, text => card.kind === 'doubt' ? send('inbox/settle', {id: card.id, text}) : send(`runs/${card.run}/answer`, {serial: card.serial, text})), card.is_released && goOn];
  return h('section.card', {'aria-label': card.task},
    h('div.row', {}, h('h3', {}, card.task), h(`span.pill.${tone}`, {}, words),
      h('span.soft.end', {}, card.since ? `since ${moment(card.since * 1000)}` : '', card.run && [' · ', runLink(card.run, card.kind === 'asking' ? 'Open the browser' : 'Open the run')])),
    card.problem && h('p.warn', {}, card.problem), body);
}

async function showInbox(view, query, isShown) {
  const [list, title, pages, cards] = [h('div.stack'), h('h1', {}, 'Inbox'), h('div'), new Map()], said = h('p', {role: 'status', hidden: true});
  const none = h('p.card.empty', {hidden: true}, 'Nothing needs a person. ', h('a', {href: '#/runs'}, 'See the runs'), '.');
  const tell = (text, tone) => Object.assign(said, {textContent: text, className: `card said ${tone}`, hidden: false});
  put(view, title, said, none, list, pages);
  for (; isShown(); await sleep(1000)) {
    const inbox = await api(`inbox?${query}`).then(found => (showProblem(''), found), error => void showProblem(error.message));
    if (!inbox || !isShown()) continue;
    const keyOf = card => JSON.stringify([card.kind, card.run, card.id, card.serial, card.settled, card.is_released, card.resuming, card.problem]);
    keepCards(list, cards, new Map(inbox.cards.map(card => [keyOf(card), card])), card => inboxCard(card, tell));
    [title.textContent, document.title, none.hidden] = [`Inbox${inbox.total ? `: ${inbox.total} waiting` : ''}`, `${inbox.total ? `(${inbox.total}) ` : ''}unstuck`, inbox.total > 0];
    if (pages.dataset.of !== (pages.dataset.of = inbox.pages)) put(pages, pager(inbox, 'inbox', query));
  }
}
