// The fleet's open questions, each with its own answer box.

function questionCard({job, task, serial, text, kind, tried, choices}) {
  const statusLine = h('p.warn', {role: 'status', hidden: true});
  async function answer(words) {
    if (words.endsWith('…')) return void ([box.value] = [words.slice(0, -1)], box.focus());
    if (!words.trim() || box.disabled) return;
    box.disabled = statusLine.hidden = true;
    await api('fleet', {job, serial, text: words}).catch(error => { [statusLine.textContent, statusLine.hidden, box.disabled] = [error.message, false, false]; });
  }
  const box = h('input', {type: 'text', 'aria-label': 'Answer', autocomplete: 'off', placeholder: kind === 'value' ? 'The value' : 'A step, such as click: Save',
    onkeydown: event => event.key === 'Enter' && !event.isComposing && answer(box.value)});
  return h('section.card.asking', {'aria-label': job}, h('div.row', {}, h('h2', {}, task), h('span.soft.end', {}, job)), h('p.question', {}, text),
    tried.length > 0 && h('p.soft', {}, `Tried: ${tried.join('; ')}`),
    h('div.row.choices', {}, choices.map(([words, meaning]) => h('button', {type: 'button', onclick: () => answer(words)}, words, h('span.soft', {}, ` · ${meaning}`)))),
    statusLine, h('div.entry', {}, box, h('button.main', {type: 'button', onclick: () => answer(box.value)}, 'Send')));
}

// A card stays as it is while its question is open, so that typing is not lost.
async function showFleet(view, isShown) {
  const list = h('div.stack'), none = h('p.card.empty', {hidden: true}, 'No job is waiting for a person.'), cards = new Map();
  put(view, h('h1', {}, 'The fleet’s questions'), none, list);
  for (; isShown(); await sleep(1500)) {
    const questions = await api('fleet').then(open => (showProblem(''), open), error => void showProblem(error.message));
    if (!questions) continue;
    const open = new Map(questions.map(each => [`${each.job} ${each.serial}`, each]));
    for (const [key, card] of cards) if (!open.has(key)) { card.remove(); cards.delete(key); }
    for (const [key, question] of open) if (!cards.has(key)) cards.set(key, list.appendChild(questionCard(question)));
    none.hidden = cards.size > 0;
  }
}
