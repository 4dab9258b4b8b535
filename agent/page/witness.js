// Tells what a person does, for `unstuck record`. Each deed is named at once, as the page may be gone a moment later.

function nameFor(element, verb) {
  const {name, record, section, id, key, testid, xpath} = describe(element);
  const selectors = [testid && {testid}, id && !/\d{3}/.test(id) && {css: `#${CSS.escape(id)}`}, key && {css: `[name="${CSS.escape(key)}"]`}, {xpath}];
  const places = record ? [record, null] : [null, section];
  const targets = [...name && name.length < 80 ? places.map(within => within ? {text: name, within} : {text: name}) : [], ...selectors.filter(Boolean)];
  const names = target => { const {shown} = match(target, verb); return shown.length === 1 && (contains(element, shown[0]) || contains(shown[0], element)); };
  return targets.find(names) || null;
}

function witness() {
  let typing = null, dragged = null, pressedEnterAt = -Infinity;
  const tell = deed => window.unstuckWitness(JSON.stringify(deed));
  const about = (verb, element, more) => tell({verb, target: nameFor(element, verb), name: String(describe(element).name), ...more});
  function finishTyping() {
    if (!typing) return;
    const {field, target, name} = typing, secret = field.type === 'password';
    typing = null;
    // A password never leaves the page. Its hash tells the same one from another.
    tell({verb: 'fill', target, name, secret, value: secret ? String(hash(field.value)) : valueOf(field)});
  }
  function act(verb, element, more) {
    finishTyping();
    if (element) about(verb, element, more); else tell({verb, ...more});
    begin({});
  }
  const on = (type, handle) => listen.call(window, type, event => event.isTrusted && handle(event.composedPath()[0], event), true);
  function onChange(field) {
    if (field.localName === 'select') act('select', field, {value: tidy([...field.selectedOptions].at(-1)?.label)});
    else if (field.type === 'file') act('upload', field, {value: field.files[0]?.name || ''});
    else if (field.matches('[type=checkbox],[type=radio]')) act(field.checked ? 'check' : 'uncheck', field);
  }
  on('change', onChange);
  on('input', hit => {
    const field = closest(hit, FIELDS);
    if (!field || field.matches('select,[type=file],[type=checkbox],[type=radio]') || typing?.field === field) return;
    finishTyping();
    typing = {field, target: nameFor(field, 'fill'), name: namesOf(field)[0] || field.name || ''};
  });
  on('focusout', finishTyping);
  on('keydown', (hit, event) => {
    const writes = hit.matches('textarea') || hit.isContentEditable;
    if (event.key === 'Escape' || (event.key === 'Enter' && !writes && !event.isComposing && !closest(hit, PRESSABLE))) {
      pressedEnterAt = now();
      act('press', null, {value: event.key});
    }
  });
  on('click', (hit, event) => {
    const control = closest(hit, CONTROLS) || closest(hit, looksClickable);
    // The click that Enter makes on a form's button, and those that only reach a field, are told otherwise.
    if ((!event.detail && now() - pressedEnterAt < 100) || hit.closest('label')?.control || control?.matches('input,select,textarea') && !control.matches(PRESSABLE) || hit.isContentEditable) return;
    if (hit.localName === 'canvas') act('click', hit, {at: [event.offsetX, event.offsetY]});
    else if (control || (hit !== document.body && hit !== document.documentElement && handlersOf(hit) > ownHandlers(window))) act('click', control || hit, {});
  });
  on('dblclick', hit => { if (closest(hit, node => node.ondblclick) || !closest(hit, CONTROLS)) act('double_click', closest(hit, CONTROLS) || hit); });
  on('dragstart', hit => { dragged = nameFor(hit, 'drag'); });
  on('drop', hit => { if (dragged) tell({verb: 'drag', target: dragged, name: '', to: nameFor(hit, 'hover')}); });
  listen.call(window, 'pagehide', finishTyping);
  for (const kind of ['confirm', 'prompt']) {
    const ask = window[kind].bind(window);
    window[kind] = (...args) => { const answer = ask(...args); tell({verb: 'dialog', answer}); return answer; };
  }
  return true;
}
