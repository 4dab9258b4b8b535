// The open question and its answer box. In a shell, each line is an answer.

function askingPanel(model) {
  let sentFor = null, drawnFor, queue = Promise.resolve(), remark = '', lastText = '', lastRefusal = null, listed, recalled = 0;
  const open = () => model.parked || (model.live && model.question?.on_page ? model.question.question : null);
  const serial = () => model.parked ? 'parked' : model.question?.serial;
  const history = [];

  // One at a time, so that keys arrive in the order they were pressed.
  function send(body) {
    const message = {serial: serial(), ...body};
    queue = queue.then(() => api(`runs/${model.id}/answer`, message)).then(() => { remark = ''; }, error => {
      [remark, sentFor] = [error.message, null];
      if ('text' in body) box.value ||= lastText;
      draw();
    });
  }
  function answer(text) {
    if (!text.trim() || box.disabled) return;
    send({text});
    [sentFor, lastText, box.value, model.problem] = [serial(), text === box.value ? text : '', '', null];
    recalled = lastText ? history.push(lastText) : history.length;
    draw();
  }
  function offer(text) {
    box.value = text;
    setTimeout(() => box.focus());
  }
  function onKey(event) {
    if (event.key === 'Enter' && !event.isComposing) answer(box.value);
    if (event.key === 'ArrowUp' && recalled > 0 && (!box.value || box.value === history[recalled])) box.value = history[--recalled];
  }

  const screen = screenPanel(model, {gesture: gesture => send({gesture}), offer, handBack: () => answer('hand back')}), steps = h('datalist', {id: 'steps'});
  const box = h('input', {type: 'text', 'aria-label': 'Answer', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', disabled: true, onkeydown: onKey});
  const submit = h('button.main', {type: 'button', onclick: () => answer(box.value)}, 'Send');
  const [heading, words, facts, choices, form, statusLine] = [h('h2'), h('p.question', {'aria-live': 'assertive'}), h('div'), h('div'), h('div'), h('div', {role: 'status'})];
  const transcript = h('pre.transcript', {role: 'log', tabindex: 0, hidden: true});
  const panel = h('section.card', {'aria-label': 'Operator'}, heading, words, facts, transcript, choices, statusLine, h('div.entry', {}, box, submit, steps), form);

  function drawShell(isShell) {
    if (transcript.textContent !== model.transcript.join('\n')) {
      put(transcript, model.transcript.join('\n')).hidden = !model.transcript.length;
      transcript.scrollTop = transcript.scrollHeight;
    }
    const offers = isShell ? screen.controls.flatMap(({step, verb, options}) => verb === 'select' && options ? options.slice(0, 20).map(option => step + JSON.stringify(option)) : [step]) : [];
    if (listed === (listed = offers.join('\n'))) return;
    put(steps, offers.map(value => h('option', {value})));
    // With a list, the box would be a combobox to a screen reader.
    if (offers.length) fill(box, {list: 'steps', role: 'textbox'}, []); else box.removeAttribute('list');
  }

  function draw() {
    if (model.problem && !model.resuming) sentFor = null;
    const question = sentFor === serial() || model.resuming ? null : open(), isShell = model.isPaused && model.live;
    screen.draw(Boolean(question && !model.parked && model.question.may_take_over));
    box.disabled = submit.disabled = !question;
    for (const button of choices.querySelectorAll('button')) button.disabled = !question;
    box.placeholder = question ? placeholderFor(question) : 'No question is open';
    // A typo can be mended where it stands.
    if (lastRefusal !== (lastRefusal = model.refusal) && model.refusal) box.value ||= lastText;
    panel.classList.toggle('asking', Boolean(question));
    heading.textContent = model.parked ? 'Parked: an answer resumes it' : isShell ? 'Shell' : question ? 'The run needs you' : 'Operator';
    const own = isShell ? [] : [...model.taught.map(step => `Done: ${step}`), model.refusal && sentence(model.refusal.text)];
    const remarks = [...own, ...model.notes, remark, model.problem, model.resuming && 'Resuming…'].filter(Boolean);
    if (statusLine.textContent !== remarks.join('')) put(statusLine, remarks.map(text => h('p.warn', {}, text)));
    statusLine.hidden = !remarks.length;
    panel.hidden = !model.live && !question && !remarks.length && !model.transcript.length && drawnFor === undefined;
    drawShell(isShell);
    if (panel.hidden || drawnFor === (drawnFor = question ? serial() : null) || (isShell && !question)) return;
    put(words, question?.text).hidden = !question;
    put(choices, question && choiceButtons(question, text => text.endsWith('…') ? offer(text.slice(0, -1)) : answer(text))).hidden = !question?.choices.length;
    put(facts, question && questionFacts(question)).hidden = !facts.firstChild;
    put(form, question && formAsSent(question)).hidden = !form.firstChild;
    if (question) box.focus({preventScroll: true});
  }
  return {panel, screen, draw};
}
