// Reports the user's actions to `unstuck record`. Each target is named at once, as the page may be gone a moment later.

function placeInRow(element) {
  const steps = [];
  for (let node = element; node.parentElement && (node === element || !isRecord(node)); node = node.parentElement) {
    steps.unshift(`${node.localName}:nth-child(${[...node.parentElement.children].indexOf(node) + 1})`);
  }
  return steps.join(' > ');
}

function nameFor(element, verb) {
  const {name, record, section, id, key, testid, xpath} = describe(element);
  const selectors = [testid && {testid}, id && !/\d{3}/.test(id) && {css: `#${CSS.escape(id)}`}, key && {css: `[name="${CSS.escape(key)}"]`}, {xpath}];
  const places = record ? [record, null] : [null, section];
  // In a row, a selector counts only together with the row's text, as the rows may shift.
  const inRow = record ? [testid && {testid}, ...[...element.classList].map(each => ({css: `.${CSS.escape(each)}`})), {css: element.localName}, {css: placeInRow(element)}] : selectors;
  const scoped = inRow.filter(Boolean).map(each => record ? {...each, within: record} : each);
  const targets = [...name && name.length < 80 ? places.map(within => within ? {text: name, within} : {text: name}) : [], ...scoped];
  const names = target => { const {shown} = match(target, verb); return shown.length === 1 && (contains(element, shown[0]) || contains(shown[0], element)); };
  return targets.find(names) || null;
}

function startRecording() {
  let typing = null, dragged = null, pressed = null, pressedEnterAt = -Infinity;
  // A Show button turns a password field into a plain field.
  const passwords = new WeakSet();
  const report = action => window.unstuckRecord(JSON.stringify(action));
  const reportOn = (verb, element, more) => report({verb, target: nameFor(element, verb), name: String(describe(element).name), ...more});
  function reportTyping(unfinished) {
    const {field, target, name} = typing, secret = passwords.has(field);
    // A password never leaves the page. Its hash shows whether two are the same.
    report({verb: 'fill', target, name, secret, unfinished, value: secret ? String(hash(field.value)) : valueOf(field)});
  }
  function finishTyping() {
    if (typing) reportTyping(false);
    typing = null;
  }
  function act(verb, element, more) {
    finishTyping();
    if (element) reportOn(verb, element, more); else report({verb, ...more});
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
    if (!field || field.matches('select,[type=file],[type=checkbox],[type=radio]')) return;
    if (field.type === 'password') passwords.add(field);
    if (typing?.field !== field) finishTyping();
    typing ??= {field, target: nameFor(field, 'fill'), name: namesOf(field)[0] || field.name || ''};
    reportTyping(true);
  });
  on('focusout', finishTyping);
  on('keydown', (hit, event) => {
    const writes = hit.matches('textarea') || hit.isContentEditable;
    if (event.key === 'Escape' || (event.key === 'Enter' && !writes && !event.isComposing && !closest(hit, PRESSABLE))) {
      pressedEnterAt = now();
      act('press', null, {value: event.key});
    } else if (/^Arrow(Up|Down)$/.test(event.key) && !writes && !hit.matches('body,select,input:is([type=radio],[type=number],[type=range],[type*=date],[type=time])')) {
      // On a plain button or link the arrows only scroll, unless the page handles them.
      if (hit.matches('input')) act('press', null, {value: event.key});
      else later(() => { if (event.defaultPrevented) act('press', null, {value: event.key}); });
    } else if ((event.ctrlKey || event.metaKey || event.altKey) && /^(Key|Digit|Enter)/.test(event.code) && !event.getModifierState('AltGraph')) {
      const keys = [event.ctrlKey && 'Control', event.metaKey && 'Meta', event.altKey && 'Alt', event.shiftKey && 'Shift', event.code.replace(/^(Key|Digit)(.)/, (...parts) => parts[2].toLowerCase())];
      // A shortcut is recorded only if the page handles it. An editor's shortcuts already show in its value.
      later(() => { if (event.defaultPrevented && !(writes && /^Key[ACVXYZBIU]$/.test(event.code))) act('press', null, {value: keys.filter(Boolean).join('+')}); });
    }
  });
  // Some menus act as the button goes down, and are gone before any click.
  on('pointerdown', (hit, event) => {
    const control = !event.button && (closest(hit, PRESSABLE) || closest(hit, looksClickable));
    pressed = control && !control.matches(FIELDS) ? {control, target: nameFor(control, 'click'), name: String(describe(control).name)} : null;
  });
  on('pointerup', () => {
    const {control, ...action} = pressed || {};
    if (!control || (control.isConnected && isRendered(control))) { pressed = null; return; }
    finishTyping();
    report({verb: 'click', ...action});
    later(() => { pressed = null; });
  });
  on('click', (hit, event) => {
    if (pressed) return;
    const control = closest(hit, CONTROLS) || closest(hit, looksClickable);
    // The click that Enter makes on a form's button, and those that only reach a field, are recorded by other handlers.
    if ((!event.detail && now() - pressedEnterAt < 100) || hit.closest('label')?.control || control?.matches('input,select,textarea') && !control.matches(PRESSABLE) || hit.isContentEditable) return;
    if (hit.localName === 'canvas') act('click', hit, {at: [event.offsetX, event.offsetY]});
    else if (control || (hit !== document.body && hit !== document.documentElement && handlersOf(hit) > ownHandlers(window))) act('click', control || hit, {});
  });
  on('dblclick', hit => { if (closest(hit, node => node.ondblclick) || !closest(hit, CONTROLS)) act('double_click', closest(hit, CONTROLS) || hit); });
  on('dragstart', hit => { dragged = nameFor(hit, 'drag'); });
  on('drop', hit => { if (dragged) report({verb: 'drag', target: dragged, name: '', to: nameFor(hit, 'hover')}); });
  listen.call(window, 'pagehide', finishTyping);
  wrap(window, 'close', () => report({verb: 'closes'}));
  for (const kind of ['confirm', 'prompt']) {
    const ask = window[kind].bind(window);
    window[kind] = (...args) => { const answer = ask(...args); report({verb: 'dialog', answer}); return answer; };
  }
  return true;
}
