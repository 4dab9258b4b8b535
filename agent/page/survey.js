// Detailed inspection of the page, done only when a step is stuck.

const SPINNERS = '[aria-busy=true],[role=progressbar],progress:not([value]),[class*=spinner i],[class*=loading i],[class*=loader i],[class*=skeleton i]';

function controlsIn(scope) {
  const inside = element => !scope || contains(scope, element);
  const proper = all(`${CONTROLS},${CODE_EDITORS},fieldset:has(input[type=radio])`).filter(inside);
  const clickables = all('div,span,li,a,i,svg,img,td,p,h2,h3,h4,b,u').slice(0, 30000).filter(element =>
    element.textContent.length < 80 && inside(element) && isRendered(element) && looksClickable(element) &&
    !closest(element, `${CONTROLS},label`) && !element.querySelector(CONTROLS));
  return [...proper, ...clickables.filter(element => !clickables.some(outer => outer !== element && outer.contains(element) && outer.textContent === element.textContent))];
}

// Every control in view; with `words`, those of that row or section. Long tables are cut short, their other controls are not.
function controls({words}) {
  let found = controlsIn(null).filter(element => surfaceOf(element) && (isSeen(surfaceOf(element)) || element.matches('[type=checkbox],[type=radio]')));
  if (words) found = within(found, words, true);
  if (found.length > 600) {
    let rows = 0;
    found = found.filter(element => !element.closest('tr,[role=row]') || rows++ < 300).slice(0, 1500);
  }
  return describeAll(found);
}

// The overlay: the given covering element, or else an open modal.
function blocker({ref, whole}) {
  const cover = whole ? document.body : deref(ref) || backdrop() || all(DIALOGS).findLast(dialog => isSeen(dialog) && isOnTop(dialog));
  if (!cover) return null;
  // A bare backdrop has its dialog beside it, on top.
  const sheet = !whole && areaShare(cover) > 0.85;
  const own = sheet ? controlsIn(null).filter(control => isRendered(control) && (contains(cover, control) || isOnTop(control))) : controlsIn(cover).filter(isRendered);
  const panels = sheet ? [...all(`${DIALOGS},iframe`).filter(node => isSeen(node) && isOnTop(node)), ...own.map(control => layerOf(control)), layerOf(elementAt(innerWidth / 2, innerHeight / 2) || cover)] : [];
  const layers = [...new Set([cover, ...panels])].filter(Boolean);
  const parts = layers.filter(layer => !layers.some(outer => outer !== layer && contains(outer, layer)));
  const crosses = parts.flatMap(part => [...part.querySelectorAll('*')].slice(0, 500)).filter(node => !node.childElementCount && isRendered(node) &&
    /^[×✕✖✗╳xX]$/.test(node.textContent.trim()) && !own.some(control => contains(control, node)));
  const frames = all('iframe').filter(frame => parts.some(part => contains(part, frame)) && isRendered(frame));
  return {
    ref: refOf(cover), text: tidy(parts.map(shownText).join(' ')).slice(0, 1500), modal: sheet || cover.matches('dialog:modal,[aria-modal=true]'),
    controls: describeAll([...own, ...crosses].slice(0, 60)), frames: frames.map(refOf), sources: frames.map(frame => `${frame.src} ${frame.title}`).join(' '),
    spinner: parts.some(part => part.matches(SPINNERS) || [...part.querySelectorAll(SPINNERS)].some(isSeen)),
    urgent: parts.some(part => part.matches('[role=alertdialog]') || [...part.querySelectorAll('[role=alertdialog]')].some(isSeen)),
    docked: !sheet && isDocked(cover),
    ours: Boolean(lastPressed && parts.some(part => contains(part, lastPressed))),
  };
}

// A bar or a corner box that follows the window, and leaves the rest of the page in use.
function isDocked(layer) {
  const {left, top, right, bottom} = layer.getBoundingClientRect(), near = 48;
  const atEdge = top < near || innerHeight - bottom < near || left < near || innerWidth - right < near;
  return atEdge && /fixed|sticky/.test(styleOf(layer).position) && areaShare(layer) < 0.6 && !backdrop() && !layer.matches('dialog:modal');
}

// It stays in view and unanswered, and clicks go through it until a step aims at something in it.
function passThrough({ref}) {
  const layer = deref(ref);
  if (layer) passedThrough.add(Object.assign(layer, {inert: true}));
  return Boolean(layer);
}

// A point on a backdrop, away from its dialog.
function bareSpot({ref}) {
  const cover = deref(ref);
  const point = [[4, 4], [innerWidth - 20, innerHeight - 20], [4, innerHeight / 2]].find(([x, y]) => cover && elementAt(x, y) === cover);
  if (point) return cover.matches(`${PRESSABLE},iframe`) ? null : {x: point[0], y: point[1]};
  // A pop-up list or calendar has no backdrop, and closes at a click on anything that does nothing.
  for (const [x, y] of [[4, 4], [innerWidth - 24, innerHeight / 2], [4, innerHeight - 8], [innerWidth / 2, innerHeight - 8]]) {
    const hit = elementAt(x, y);
    if (hit && !closest(hit, node => node === cover || node.matches(`${CONTROLS},label,iframe,canvas,${ROWS}`) || looksClickable(node))) return {x, y};
  }
  return null;
}

const unreadPanes = () => all('div,section,article,textarea,pre,ul,main').filter(node =>
  node.scrollHeight - node.clientHeight - node.scrollTop > 8 && node.clientHeight > 20 && /auto|scroll/.test(styleOf(node).overflowY) && isSeen(node));

// Kits also give such names to a table's wrapper and to the parts of a layout, which hold content.
function isSpinner(element) {
  if (element.matches('html,body') || !isSeen(element)) return false;
  if (element.matches('[aria-busy=true],[role=progressbar],progress')) return true;
  return element.textContent.length < 100 && !findIn(element, CONTROLS).some(isRendered);
}

// As a field of tags does, whose own box stays empty.
const keepsValueBeside = field => findIn(faceOf(field), 'input[type=hidden]').some(store => store.value);

function survey() {
  const sizeable = element => { const box = element.getBoundingClientRect(); return box.width >= 40 && box.height >= 16 && isSeen(element); };
  const drawn = [...all('canvas,object,embed'), ...all('img,svg,input[type=image],a,button,div[onclick]').filter(element =>
    (looksClickable(element) || element.useMap) && !namesOf(element).length && (element.matches('img,svg,input') || element.querySelector('img,svg') || styleOf(element).backgroundImage !== 'none'))];
  const wanting = all('input,select,textarea').filter(field => surfaceOf(field) && !field.disabled && !/checkbox|hidden/.test(field.type) &&
    (!field.validity.valid || (field.ariaInvalid === 'true' && field.type !== 'file') || (field.ariaRequired === 'true' && !field.value && !keepsValueBeside(field))));
  return {
    text: pageText().slice(0, 4000), spinner: all(SPINNERS).some(isSpinner),
    frames: all('iframe').filter(sizeable).map(frame => `${frame.src} ${frame.title}`).filter(source => !/size=invisible/.test(source)).join(' '),
    charts: all('canvas').filter(canvas => areaShare(canvas) < 0.25 && ![...lineage(canvas)].slice(0, 3).some(ownHandlers)).map(refOf),
    drawn: describeAll(drawn.filter(sizeable).slice(0, 12)), wanting: describeAll(wanting.slice(0, 10)),
    panes: unreadPanes().slice(0, 5).map(refOf), below: document.scrollingElement.scrollHeight - innerHeight - scrollY > 8,
    timers: timersSince(0),
  };
}

function reactsToHover(element) {
  const shows = rule => rule.cssRules?.length ? [...rule.cssRules].some(shows) : /:hover/.test(rule.selectorText) && /display|visibility|opacity/.test(rule.style.cssText);
  // A style sheet from another origin cannot be read.
  const inSheet = sheet => { try { return [...sheet.cssRules].some(shows); } catch { return true; } };
  return Boolean(closest(element, node => hoverHandlers.has(node) || node.onmouseenter || node.onmouseover)) || [...element.getRootNode().styleSheets].some(inSheet);
}

// What could bring a hidden element into view: controls that open it, and places to hover over.
function waysTo({ref}) {
  const element = deref(ref);
  if (!element) return {openers: [], hovers: []};
  const collapsed = [...lineage(element)].filter(node => node !== document.body && !isSeen(node) || node.matches('details:not([open])'));
  const openers = [];
  for (const node of collapsed.reverse()) {
    const id = node.id && CSS.escape(node.id);
    if (id) openers.push(...all(`[aria-controls~="${id}"],[href$="#${id}"],[data-target="#${id}"],[data-bs-target="#${id}"],[popovertarget="${id}"]`));
    openers.push(node.querySelector(':scope > summary'), document.getElementById(node.getAttribute('aria-labelledby')));
  }
  const outermost = collapsed[0] || element, before = outermost.previousElementSibling;
  const neighbour = before && outermost !== element && [before, ...before.querySelectorAll('*')].findLast(node => node.matches(PRESSABLE) || looksClickable(node));
  const hovers = [...lineage(outermost)].slice(1, 4).filter(node => node !== document.body && node !== document.documentElement);
  const shown = nodes => describeAll([...new Set(nodes)].filter(node => node && isSeen(node)));
  return {openers: shown(openers), neighbours: shown([neighbour]), hovers: shown([hovers[0], before, ...hovers.slice(1)]), reacts: reactsToHover(element)};
}

// Things that may open on hover, in the row with these words if there are any.
function hoverables({words}) {
  if (words) return describeAll(holdersOf(words).filter(holder => isSeen(holder) && holdsWhole(wordsIn(holder), words)).slice(0, 2));
  return describeAll(all('a,button,li,div,span').filter(node => (hoverHandlers.has(node) || node.onmouseenter || node.onmouseover) && isSeen(node) && node.textContent.length < 200).slice(0, 12));
}

const handlers = ({ref}) => deref(ref) ? handlersOf(deref(ref)) : null;
const reading = ({ref}) => deref(ref) ? valueOf(deref(ref)) : null;
const focusedElement = () => focused() && focused() !== document.body && focused().localName !== 'iframe' && document.hasFocus() ? describe(focused()) : null;
const refocus = ({ref}) => deref(ref) && !contains(editorOf(deref(ref)), focused()) ? editorOf(deref(ref)).focus() : null;
const blur = () => focused()?.blur() ?? null;
const scrollOffset = () => [scrollX, scrollY];
const whatIsAt = ({x, y}) => elementAt(x, y) && describe(elementAt(x, y));

function boxOf({ref}) {
  const surface = deref(ref) && surfaceOf(deref(ref)), box = surface?.getBoundingClientRect();
  return box ? [box.left, box.top, box.width, box.height] : null;
}

// What a click at this point would use. Nothing for plain text.
function controlAt({x, y}) {
  const hit = elementAt(x, y);
  const control = hit && (closest(hit, CONTROLS) || hit.closest('label')?.control || closest(hit, looksClickable) || closest(hit, 'canvas,img,svg'));
  return control ? describe(control) : null;
}
