// Finding a point where a click reaches the element, and stopping a click that would land anywhere else.

const isFloating = element => /fixed|absolute|sticky/.test(styleOf(element).position) || element.matches('dialog,:popover-open');

// The whole layer that a covering element belongs to.
function layerOf(hit, target) {
  const apart = [...lineage(hit)].filter(node => node !== document.body && node !== document.documentElement && !(target && contains(node, target)));
  return apart.findLast(node => styleOf(node).position === 'fixed' || node.matches('dialog')) || apart.findLast(isFloating) || apart.at(-1) || null;
}

function reaches(hit, element, surface) {
  if (!hit) return false;
  if (contains(surface, hit)) {
    // A card is not clicked on the Delete button that happens to lie at its centre.
    const control = closest(hit, PRESSABLE);
    return !control || control === surface || !contains(surface, control) || element.matches(FIELDS) && !TOGGLES.includes(ariaRole(element)) && !/remove|clear/i.test(control.className);
  }
  if (hit.closest('label')?.control === element) return !hit.closest('a[href]');
  // Styled fields lie under a placeholder or a drawn box of their own.
  const wrapper = element.matches('input') && [parentOf(element), parentOf(parentOf(element))].find(node => node && contains(node, hit));
  return Boolean(wrapper) && wrapper !== document.body && areaShare(hit) < 0.1 && wrapper.querySelectorAll(CONTROLS).length === 1 && styleOf(hit).position !== 'fixed';
}

function pointOn(element, surface) {
  let cover = null;
  const boxes = [...surface.getClientRects(), ...[...surface.children].slice(0, 3).map(child => child.getBoundingClientRect())];
  for (const box of boxes.filter(b => b.width && b.height).slice(0, 3)) {
    const left = Math.max(box.left, 0), top = Math.max(box.top, 0);
    const width = Math.min(box.right, innerWidth) - left, height = Math.min(box.bottom, innerHeight) - top;
    if (width <= 0 || height <= 0) continue;
    for (const [across, down] of [[0.5, 0.5], [0.15, 0.5], [0.85, 0.5], [0.5, 0.15], [0.5, 0.85], [0.05, 0.1]]) {
      const x = left + width * across, y = top + height * down, hit = elementAt(x, y);
      if (reaches(hit, element, surface)) return {x, y, hit};
      if (hit && !contains(hit, surface) && !contains(surface, hit)) cover ??= hit;
    }
  }
  return {cover};
}

const passedThrough = new Set();
// The browser itself reacts to a click on these.
const NATIVE = `a[href]:not([href="#"]),label,summary,[popovertarget],[commandfor],[type=reset],${FIELDS}`;

// Whether the element can be used now, and where.
function aim({ref, verb, at}) {
  const element = deref(ref), surface = element && surfaceOf(element), typing = ['fill', 'select', 'upload', 'press'].includes(verb);
  if (!element) return {state: 'gone'};
  for (const layer of passedThrough) if (contains(layer, element) && passedThrough.delete(layer)) layer.inert = false;
  if (!surface) return {state: verb === 'upload' && isEnabled(element) ? 'ready' : 'hidden'};
  if (element.localName === 'area') return aimAtArea(element);
  let spot = pointOn(element, surface);
  const pane = !spot.hit && verb === 'click' && scrollerOf(surface), paneAt = pane.scrollTop;
  for (const block of ['center', 'end', 'start']) {
    if (spot.hit) break;
    surface.scrollIntoView({block, inline: 'nearest', behavior: 'instant'});
    const next = pointOn(element, surface);
    spot = next.hit || !spot.cover ? next : spot;
  }
  if (spot.hit && at?.length) {
    // On a control that has shrunk since the offset was noted, any point will do.
    const box = surface.getBoundingClientRect(), x = box.left + Number(at[0]), y = box.top + Number(at[1]), hit = elementAt(x, y);
    if (reaches(hit, element, surface)) spot = {x, y, hit};
    else if (/^(canvas|svg|img)$/.test(surface.localName)) spot = {cover: contains(surface, hit) || contains(hit, surface) ? null : hit};
  }
  const layer = spot.cover && layerOf(spot.cover, surface), sheet = spot.hit ? null : backdrop();
  const behindModal = sheet && !contains(sheet, surface) && !inModal(surface, sheet);
  if (!spot.hit && (behindModal || (layer && !isFaint(surface) && (!typing || layer.matches(DIALOGS) && areaShare(layer) > 0.3)))) {
    return {state: 'covered', cover: refOf(behindModal && !layer ? sheet : layer)};
  }
  if (verb !== 'hover' && (!isEnabled(element) || closest(element, '[inert]'))) return {state: 'disabled', because: refusedEntry(element)};
  if (!spot.hit && (!typing || (isFaint(surface) && verb !== 'upload'))) {
    if (!isFaint(surface)) return {state: styleOf(surface).pointerEvents === 'none' ? 'disabled' : 'hidden'};
    const {left, top, width, height} = surface.getBoundingClientRect();
    return {state: 'hidden', x: left + width / 2, y: top + height / 2};
  }
  const native = Boolean(realHref(element) || isSubmit(element) || closest(spot.hit || element, NATIVE));
  // An element that is still sliding into place would be missed. One that moves for ever is clicked all the same.
  const sliding = !typing && document.getAnimations().some(a => a.playState === 'running' && a.effect?.getComputedTiming().endTime < 1500 &&
    contains(a.effect.target, surface) && a.effect.getKeyframes().some(frame => ['transform', 'translate', 'top', 'left', 'height', 'right', 'bottom'].some(key => key in frame)));
  // A pane hears of its scroll a frame later, and may then redraw its rows or close its menus.
  const hasScrolled = pane && pane !== document.scrollingElement && pane.scrollTop !== paneAt;
  return {state: sliding || hasScrolled ? 'moving' : 'ready', x: spot.x, y: spot.y, handlers: handlersOf(spot.hit || element), native};
}

function aimAtArea(area) {
  const image = document.querySelector(`img[usemap="#${CSS.escape(area.parentElement.name)}"]`);
  if (!image) return {state: 'hidden'};
  image.scrollIntoView({block: 'center', behavior: 'instant'});
  const box = image.getBoundingClientRect(), coords = area.coords.split(',').map(Number).slice(0, area.shape === 'circle' ? 2 : undefined);
  const mean = start => coords.filter((_, i) => i % 2 === start).reduce((a, b) => a + b) / (coords.length / 2);
  return {state: 'ready', x: box.left + mean(0), y: box.top + mean(1), handlers: handlersOf(area), native: true};
}

// A point inside a frame, in its parent's coordinates, and what covers it there.
function throughFrame(frame, {x, y}) {
  const place = () => {
    const box = frame.getBoundingClientRect(), style = styleOf(frame), scale = box.width / (frame.offsetWidth || 1);
    return {x: box.left + (frame.clientLeft + parseFloat(style.paddingLeft) + x) * scale, y: box.top + (frame.clientTop + parseFloat(style.paddingTop) + y) * scale};
  };
  if (!isRendered(frame)) return {state: 'hidden'};
  let point = place(), scrolled = false;
  if (elementAt(point.x, point.y) !== frame) {
    frame.scrollIntoView({block: 'center', behavior: 'instant'});
    point = place();
    if (point.y < 0 || point.y >= innerHeight) scrollBy({top: point.y - innerHeight / 2, behavior: 'instant'});
    [point, scrolled] = [place(), true];
  }
  const hit = elementAt(point.x, point.y), layer = hit && hit !== frame && layerOf(hit, frame);
  if (hit === frame) return {state: 'ready', ...point, scrolled, modal: inModal(frame, backdrop())};
  return layer ? {state: 'covered', cover: refOf(layer)} : {state: 'hidden'};
}

// While armed, a press that misses the element is swallowed, and so is a click made after a typed value changed.
let guard = null;

function arm({ref, submits}) {
  const element = deref(ref);
  guard = element && {element, surface: surfaceOf(element) || element, submits, landed: 'none', typing: Boolean(focused()?.matches(FIELDS)) && focused() !== element};
  if (element) [lastPressed, pressedBox] = [element, {...guard.surface.getBoundingClientRect().toJSON(), element}];
  // A page written with document.open has lost its window's listeners.
  watchPresses();
  return Boolean(element);
}

function onPress(event) {
  if (!guard || !event.isTrusted || guard.landed === 'clicked') return;
  const swallow = () => { event.preventDefault(); event.stopImmediatePropagation(); };
  if (guard.landed === 'missed' || guard.landed === 'stale') return swallow();
  // An element that another window made is no instance of this one's Element.
  const hit = (closedRoots.has(event.target) && elementAt(event.clientX, event.clientY)) || event.composedPath()[0];
  if (hit.nodeType === Node.ELEMENT_NODE && reaches(hit, guard.element, guard.surface)) {
    guard.landed = event.type !== 'click' ? 'pressed' : guard.submits && heldMoved() ? 'stale' : 'clicked';
    if (guard.landed === 'stale') swallow();
  } else if (guard.landed === 'none') {
    guard.landed = 'missed';
    swallow();
  } else if (hit.nodeType === Node.ELEMENT_NODE && closest(hit, PRESSABLE) && !contains(hit, guard.surface)) {
    swallow();
  }
}
function watchPresses() {
  for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click']) listen.call(window, type, onPress, true);
}
watchPresses();

function disarm() {
  // Leaving a field can move or redraw a button between the press and the release, and then there is no click.
  const slipped = guard?.landed === 'pressed' && guard.typing && /^(button|link)$/.test(ariaRole(guard.element)) && expandedState(guard.element) === null;
  const landed = slipped ? 'slipped' : guard?.landed ?? null;
  guard = null;
  return landed;
}

const saveBlob = ({url}) => Object.assign(document.createElement('a'), {href: url, download: ''}).click();

// The nearest thing that scrolls around an element, or else the largest on the page.
function scrollerOf(element) {
  const scrolls = node => node.scrollHeight > node.clientHeight + 4 && /auto|scroll/.test(styleOf(node).overflowY) && node !== document.body && node !== document.documentElement;
  const page = document.scrollingElement || document.body, own = element && closest(element, scrolls);
  if (own || (page.scrollHeight > innerHeight + 4)) return own || page;
  return all('div,main,section,ul,ol,tbody,article').filter(scrolls).sort((a, b) => areaShare(b) - areaShare(a))[0] || page;
}

// Scrolls, and says whether anything moved.
function scrollPage({ref, how}) {
  const element = ref ? deref(ref) : null;
  if (how === 'into') return element?.scrollIntoView({block: 'center', behavior: 'instant'}), true;
  const scroller = scrollerOf(element), from = scroller.scrollTop, screenful = Math.min(scroller.clientHeight, innerHeight) * 0.8;
  const by = {down: screenful, up: -screenful, top: -from, bottom: scroller.scrollHeight}[how] ?? Number(how);
  if (scroller !== document.scrollingElement) scroller.scrollIntoView({block: 'nearest', behavior: 'instant'});
  scroller.scrollBy({top: by, behavior: 'instant'});
  return nextFrames().then(() => Math.abs(scroller.scrollTop - from) >= 1);
}
const nextFrame = window.requestAnimationFrame.bind(window);
const nextFrames = () => Promise.race([new Promise(resolve => nextFrame(() => nextFrame(() => resolve(null)))), pause(120)]);
