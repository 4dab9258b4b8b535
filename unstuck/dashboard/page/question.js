// The parts of a question, wherever it is shown.

function questionFacts({details = [], link, tried = []}) {
  const look = /^https?:\/\//.test(link) && h('a.request', {href: link, target: '_blank', rel: 'noreferrer'}, breakable(link));
  const lines = [...details.map(([label, text]) => fact(label, label === 'Request' ? h('span.request', {}, breakable(text)) : text)), fact('Look at', look), fact('Tried', tried.join('; '))];
  return lines.some(Boolean) && h('dl', {}, lines);
}

function formAsSent({picture}) {
  const [run, name] = (picture || '').split('/');
  return name && h('figure', {}, drawingOf(run, name, 'The form as it was sent', '.small'), h('figcaption.soft', {}, 'The form as it was sent'));
}

function choiceButtons({choices, kind}, choose) {
  return h('div.row.choices', {}, choices.map(([text, meaning]) => h('button', {type: 'button', title: meaning, onclick: () => choose(text)},
    text, kind === 'doubt' && h('span.soft', {}, ` · ${meaning}`))));
}

const placeholderFor = ({kind}) => ({value: 'The value', doubt: 'done or retry'})[kind] || (innerWidth < 500 ? 'click: Save' : 'A step, such as click: Save');

// A question with its answers, for a list of them. `send` rejects an answer that is refused, whose text then stays.
function questionBody(question, send) {
  const statusLine = h('p.warn', {role: 'status', hidden: true});
  async function answer(words) {
    if (words.endsWith('…')) return void ([box.value] = [words.slice(0, -1)], box.focus());
    if (!words.trim() || body.inert) return;
    body.inert = statusLine.hidden = true;
    await send(words).catch(error => { [statusLine.textContent, statusLine.hidden, body.inert] = [error.message, false, false]; });
  }
  const box = h('input', {type: 'text', 'aria-label': 'Answer', autocomplete: 'off', autocapitalize: 'off', placeholder: placeholderFor(question),
    onkeydown: event => event.key === 'Enter' && !event.isComposing && answer(box.value)});
  const body = h('div.waiting', {},
    h('div', {}, h('p.question', {}, question.text), questionFacts(question), choiceButtons(question, answer), statusLine,
      question.kind !== 'doubt' && h('div.entry', {}, box, h('button.main', {type: 'button', onclick: () => answer(box.value)}, 'Send'))),
    formAsSent(question));
  return body;
}

// Keeps a list's cards as they are while their keys stay, so that typing is not lost.
function keepCards(list, cards, wanted, make) {
  for (const [key, card] of cards) if (!wanted.has(key)) { card.remove(); cards.delete(key); }
  let before = null;
  for (const [key, data] of wanted) {
    if (!cards.has(key)) {
      cards.set(key, make(data));
      if (before) before.after(cards.get(key)); else list.prepend(cards.get(key));
    }
    before = cards.get(key);
  }
}
