// The open question, its answer box, and manual control through the live screenshot.

const PASSED_KEYS = ['Enter', 'Backspace', 'Delete', 'Tab', 'Escape', 'ArrowLeft', 'ArrowRight', 'ArrowUp', 'ArrowDown', 'Home', 'End', 'PageUp', 'PageDown'];

function askingPanel(model, screen, picture) {
  let taken = false, sentFor = null, drawnFor, queue = Promise.resolve(), remark = '';
  const open = () => model.parked || (model.live && model.question?.on_page ? model.question.question : null);
  const serial = () => model.parked ? 'parked' : model.question?.serial;

  // One at a time, so that keys arrive in the order they were pressed.
  function send(body) {
    const message = {serial: serial(), ...body};
    queue = queue.then(() => api(`runs/${model.id}/answer`, message)).then(() => { remark = ''; }, error => { [remark, sentFor] = [error.message, null]; draw(); });
  }
  function answer(text) {
    if (!text.trim() || box.disabled) return;
    send({text});
    [sentFor, taken, box.value] = [serial(), false, ''];
    draw();
  }
  function choose(text) {
    if (!text.endsWith('…')) return answer(text);
    box.value = text.slice(0, -1);
    box.focus();
  }

  const box = h('input', {type: 'text', 'aria-label': 'Answer', autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', disabled: true,
    onkeydown: event => event.key === 'Enter' && !event.isComposing && answer(box.value)});
  const submit = h('button.main', {type: 'button', onclick: () => answer(box.value)}, 'Send');
  const keys = h('input', {type: 'text', 'aria-label': 'Keys for the page', placeholder: 'Type here to type on the page', autocomplete: 'off', autocapitalize: 'off',
    oninput: event => { if (!event.isComposing) { send({gesture: {kind: 'type', text: keys.value}}); keys.value = ''; } },
    onkeydown: event => event.key !== 'Tab' && passKey(event)});
  const takeOver = h('button', {type: 'button', onclick() {
    if (taken) return answer('hand back');
    taken = true;
    draw();
    screen.focus();
  }});
  const [heading, words, tried, choices, statusLine] = [h('h2'), h('p.question', {'aria-live': 'assertive'}), h('p.soft'), h('div.row.choices'), h('div', {role: 'status'})];
  const hint = h('p.soft', {}, 'Click and type on the picture. Shift+Esc leaves it. To choose in a list, click it and type the option.');
  const panel = h('section.card', {'aria-label': 'Operator'}, heading, words, tried, choices, statusLine, h('div.entry', {}, box, submit));

  function pointAt(event) {
    const {left, top, width} = picture.getBoundingClientRect(), scale = picture.naturalWidth / width;
    return {x: (event.clientX - left) * scale, y: (event.clientY - top) * scale};
  }
  function passKey(event) {
    const selectsAll = (event.ctrlKey || event.metaKey) && event.key === 'a';
    if (!selectsAll && !PASSED_KEYS.includes(event.key)) return;
    event.preventDefault();
    if (event.key === 'Escape' && event.shiftKey) takeOver.focus();
    else send({gesture: {kind: 'key', text: selectsAll ? 'ControlOrMeta+A' : (event.shiftKey && event.key === 'Tab' ? 'Shift+' : '') + event.key}});
  }
  picture.addEventListener('click', event => taken && send({gesture: {kind: 'click', ...pointAt(event)}}));
  picture.addEventListener('wheel', event => {
    if (!taken) return;
    event.preventDefault();
    send({gesture: {kind: 'scroll', by: event.deltaY, ...pointAt(event)}});
  }, {passive: false});
  screen.addEventListener('keydown', event => {
    if (!taken) return;
    if ([...event.key].length > 1 || event.metaKey || (event.ctrlKey && !event.altKey)) return passKey(event);
    event.preventDefault();
    send({gesture: {kind: 'type', text: event.key}});
  });
  screen.addEventListener('paste', event => taken && send({gesture: {kind: 'type', text: event.clipboardData.getData('text')}}));

  function draw() {
    if (model.problem) sentFor = null;
    const question = sentFor === serial() || model.resuming ? null : open(), mayTake = Boolean(question && !model.parked && model.question.may_take_over);
    taken &&= mayTake;
    box.disabled = submit.disabled = !question;
    box.placeholder = !question ? 'No question is open' : question.kind === 'value' ? 'The value' : 'A step, such as click: Save';
    panel.classList.toggle('asking', Boolean(question));
    heading.textContent = model.parked ? 'Parked: an answer resumes it' : question ? 'The run needs you' : 'Operator';
    [takeOver.hidden, takeOver.textContent, keys.hidden, hint.hidden] = [!mayTake, taken ? 'Hand back' : 'Take over', !taken, !taken];
    takeOver.classList.toggle('main', taken);
    screen.classList.toggle('taken', taken);
    if (taken) screen.tabIndex = 0; else screen.removeAttribute('tabindex');
    const remarks = [...model.taught.map(step => `Done: ${step}`), ...model.notes, remark, model.problem, model.resuming && 'Resuming…'].filter(Boolean);
    if (statusLine.textContent !== remarks.join('')) put(statusLine, remarks.map(text => h('p.warn', {}, text)));
    statusLine.hidden = !remarks.length;
    if (drawnFor === (drawnFor = question ? serial() : null)) return;
    put(words, question?.text).hidden = !question;
    put(tried, `Tried: ${question?.tried.join('; ')}`).hidden = !question?.tried.length;
    put(choices, (question?.choices || []).map(([text, meaning]) => h('button', {type: 'button', title: meaning, onclick: () => choose(text)},
      text, question.kind === 'doubt' && h('span.soft', {}, ` · ${meaning}`)))).hidden = !question?.choices.length;
    if (question) box.focus({preventScroll: true});
  }
  return {panel, takeOver, extras: [hint, keys], draw};
}
