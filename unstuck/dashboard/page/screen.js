// The live picture: pointing at its controls, and working the page through it.

const PASSED_KEYS = ['Enter', 'Backspace', 'Delete', 'Tab', 'Escape', 'ArrowLeft', 'ArrowRight', 'ArrowUp', 'ArrowDown', 'Home', 'End', 'PageUp', 'PageDown'];
const ZOOMS = [1, 2, 3.5];
// Pixels that the pointer may slip during a click.
const SLIP = 6;

// `operator` has `gesture`, `offer` and `handBack`.
function screenPanel(model, operator) {
  let taken = false, mayPoint = false, zoom = 0, pressed = null, page = null, shownPrompt, shownTabs;
  const picture = h('img', {alt: 'The browser', hidden: true, draggable: 'false'}), blank = h('span.soft', {}, 'No picture yet'), aim = h('div.aim', {hidden: true});
  const stage = h('div.stage', {}, picture, aim), screen = h('div.screen', {role: 'group', 'aria-label': 'The browser'}, stage, blank);
  const [address, age, aimed, tabs, prompt] = [h('span.address'), h('span.warn'), h('p.aimed', {hidden: true}), h('div.row.tabs', {hidden: true}), h('div.prompt', {hidden: true, role: 'group'})];
  const gesture = (kind, facts) => operator.gesture({kind, ...facts});

  const takeOver = h('button', {type: 'button', hidden: true, onclick() {
    if (taken) return operator.handBack();
    taken = true;
    draw(true);
    showAim(null);
    screen.focus();
  }});
  const zoomIn = h('button', {type: 'button', onclick() {
    stage.style.setProperty('--zoom', ZOOMS[zoom = (zoom + 1) % ZOOMS.length]);
    zoomIn.textContent = zoom === ZOOMS.length - 1 ? 'Zoom out' : 'Zoom in';
  }}, 'Zoom in');
  const scroll = (words, by) => h('button', {type: 'button', onclick: () => gesture('scroll', {by, x: picture.naturalWidth / 2, y: picture.naturalHeight / 2})}, words);
  const drag = h('button', {type: 'button', 'aria-pressed': 'false', title: 'Drag with a finger', onclick: () => { drag.ariaPressed = screen.classList.toggle('dragging'); }}, 'Drag');
  const keys = h('input', {type: 'text', 'aria-label': 'Keys for the page', placeholder: 'Type here to type on the page', autocomplete: 'off', autocapitalize: 'off',
    oninput: event => event.isComposing || sendKeys(), oncompositionend: sendKeys, onkeydown: event => event.key !== 'Tab' && passKey(event), onpaste: paste});
  const tools = h('div.row.tools', {hidden: true}, zoomIn, scroll('Scroll up', -400), scroll('Scroll down', 400), drag, keys);

  function sendKeys() {
    if (keys.value) gesture('type', {text: keys.value});
    keys.value = '';
  }
  function paste(event) {
    event.preventDefault();
    if (taken) gesture('paste', {text: event.clipboardData.getData('text')});
  }
  function passKey(event) {
    const selectsAll = (event.ctrlKey || event.metaKey) && event.key === 'a';
    if (!selectsAll && !PASSED_KEYS.includes(event.key)) return;
    event.preventDefault();
    if (event.key === 'Escape' && event.shiftKey) takeOver.focus();
    else gesture('key', {text: selectsAll ? 'ControlOrMeta+A' : (event.shiftKey && event.key === 'Tab' ? 'Shift+' : '') + event.key});
  }
  function pointAt(event) {
    const {left, top, width} = picture.getBoundingClientRect(), scale = picture.naturalWidth / width;
    return {x: (event.clientX - left) * scale, y: (event.clientY - top) * scale};
  }
  // What is in a dialog lies on top, and else the smallest.
  function controlAt({x, y}) {
    const under = (page?.controls || []).filter(({box: [left, top, width, height] = []}) => x >= left && x <= left + width && y >= top && y <= top + height);
    return under.sort((a, b) => (b.place === 'dialog') - (a.place === 'dialog') || a.box[2] * a.box[3] - b.box[2] * b.box[3])[0];
  }
  function showAim(control) {
    aim.hidden = !control;
    aimed.textContent = control?.step || (taken ? 'Click, drag and type on the picture. Shift+Esc leaves it.' : 'Point at a control to see its step, and click to put that in the box.');
    if (!control) return;
    const [left, top, width, height] = control.box.map((each, index) => `${100 * each / (index % 2 ? picture.naturalHeight : picture.naturalWidth)}%`);
    Object.assign(aim.style, {left, top, width, height});
  }

  picture.addEventListener('pointermove', event => mayPoint && showAim(controlAt(pointAt(event))));
  picture.addEventListener('pointerleave', () => mayPoint && showAim(null));
  picture.addEventListener('pointerdown', event => { pressed = event; if (taken) picture.setPointerCapture(event.pointerId); });
  // A finger that pans the zoomed picture cancels its press.
  picture.addEventListener('pointercancel', () => { pressed = null; });
  picture.addEventListener('pointerup', event => {
    if (!pressed || event.button) return;
    const [from, to] = [pointAt(pressed), pointAt(event)], hasMoved = Math.hypot(event.clientX - pressed.clientX, event.clientY - pressed.clientY) > SLIP * (event.pointerType === 'touch' ? 3 : 1);
    pressed = null;
    if (taken) {
      model.prompt = model.prompt?.options ? null : model.prompt;
      gesture(hasMoved ? 'drag' : 'click', hasMoved ? {...from, to_x: to.x, to_y: to.y} : from);
    } else if (mayPoint && controlAt(to)) {
      showAim(controlAt(to));
      operator.offer(controlAt(to).step);
    }
  });
  picture.addEventListener('wheel', event => {
    if (!taken) return;
    event.preventDefault();
    gesture('scroll', {by: event.deltaY, ...pointAt(event)});
  }, {passive: false});
  screen.addEventListener('keydown', event => {
    if (!taken) return;
    if ([...event.key].length > 1 || event.metaKey || (event.ctrlKey && !event.altKey)) return passKey(event);
    event.preventDefault();
    gesture('type', {text: event.key});
  });
  screen.addEventListener('paste', paste);

  // The browser's own dialogs and lists are in no screenshot.
  function drawPrompt() {
    if (shownPrompt === (shownPrompt = model.prompt)) return;
    const close = (kind, facts) => () => { gesture(kind, facts()); model.prompt = null; drawPrompt(); screen.focus(); };
    const {options, label, chosen, style, text} = model.prompt || {}, reply = h('input', {type: 'text', 'aria-label': 'Reply to the dialog', value: model.prompt?.default || ''});
    prompt.hidden = !model.prompt;
    prompt.ariaLabel = options ? 'Options' : 'Browser dialog';
    if (options) put(prompt, h('b', {}, label || 'Choose'), h('div.row', {}, options.map(option => h('button', {type: 'button', 'aria-pressed': String(option === chosen), onclick: close('choose', () => ({text: option}))}, option))));
    else if (style) put(prompt, h('p', {}, h('b', {}, 'The page asks: '), text), h('div.row', {}, style === 'prompt' && reply,
      h('button.main', {type: 'button', onclick: close('dialog', () => ({by: 1, text: reply.value}))}, 'OK'), h('button', {type: 'button', onclick: close('dialog', () => ({}))}, 'Cancel')));
    if (model.prompt) prompt.scrollIntoView({block: 'nearest'});
  }
  function drawTabs() {
    const open = mayPoint && page?.tabs.length > 1 ? page.tabs : [];
    if (shownTabs === (shownTabs = JSON.stringify([open, taken]))) return;
    put(tabs, open.map((tab, index) => h('button', {type: 'button', disabled: !taken, title: tab.url, 'aria-pressed': String(tab.is_current), onclick: () => gesture('tab', {by: index + 1})},
      `Tab ${index + 1}: ${tab.url.replace(/^\w+:\/\/[^/]*/, '')}`))).hidden = !open.length;
  }
  function draw(isOpen) {
    const before = `${mayPoint} ${taken}`;
    [mayPoint, taken] = [isOpen, taken && isOpen];
    [takeOver.hidden, tools.hidden, aimed.hidden, keys.hidden, drag.hidden] = [!mayPoint, !mayPoint, !mayPoint, !taken, !taken];
    takeOver.textContent = taken ? 'Hand back' : 'Take over';
    takeOver.classList.toggle('main', taken);
    screen.classList.toggle('taken', taken);
    screen.classList.toggle('pointing', mayPoint && !taken);
    if (taken) screen.tabIndex = 0; else screen.removeAttribute('tabindex');
    address.textContent = (mayPoint && page?.url) || model.url;
    if (before !== `${mayPoint} ${taken}`) showAim(null);
    drawPrompt();
    drawTabs();
  }

  const show = source => { [picture.src, picture.hidden, blank.hidden] = [source, false, true]; };
  async function renew() {
    if (mayPoint) api(`runs/${model.id}/controls`).then(found => { page = found; }, () => {});
    const reply = await fetch(pictureAddress(model.id, 'live.jpg')).catch(() => null), blob = await reply?.blob().catch(() => null), old = picture.src;
    if (!blob?.size || !model.live) return;
    const next = Object.assign(new Image(), {src: URL.createObjectURL(blob)}), seconds = Number(reply.headers.get('Age'));
    await next.decode().then(() => show(next.src), () => {});
    age.textContent = seconds >= 1 ? `${seconds} s old` : '';
    URL.revokeObjectURL(old);
  }
  function showLast() {
    age.textContent = '';
    if (model.picture) show(pictureAddress(model.id, model.picture));
  }
  const panel = h('section.card', {}, h('div.row', {}, h('h2', {}, 'Browser'), address, age, !report && takeOver), !report && [tabs, prompt], screen, !report && [aimed, tools]);
  return {panel, draw, renew, showLast, get isBlank() { return picture.hidden; }, get controls() { return page?.controls || []; }};
}
