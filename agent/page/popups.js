// What a control has opened, known by what was not in view before, and how to close it again.

const POPUPS = '[role=menu],[role=listbox],:popover-open';
const isDrawn = element => element.checkVisibility({visibilityProperty: true, opacityProperty: true});

let drawnBefore = new WeakSet();
function noteDrawn() {
  const collapsed = new Set(all(`${POPUPS},${OPTIONS}`).filter(each => isDrawn(each) && isFaint(each)).flatMap(each => [each, ...each.querySelectorAll('*')]));
  drawnBefore = new WeakSet(all('*').filter(element => isDrawn(element) && !collapsed.has(element)));
}
const isFresh = element => !drawnBefore.has(element) && isSeen(element);

// Something new that floats clear of the field's own box.
function popupOf(field) {
  const {top, bottom} = (surfaceOf(field) || field).getBoundingClientRect(), isClear = box => box.height > 20 && (box.top < top - 20 || box.bottom > bottom + 20);
  return all('*').find(node => !drawnBefore.has(node) && isDrawn(node) && isFloating(node) && !contains(node, field) && isClear(node.getBoundingClientRect()) && tidy(wordsIn(node))) || null;
}
function openedPopup({ref}) {
  const popup = deref(ref) && popupOf(deref(ref));
  return {ref: popup && refOf(popup), is_working: mayYetOpen()};
}

// A menu that was there before the first action is part of the page.
const standingMenus = new WeakSet();
const noteStandingMenus = () => all(POPUPS).filter(isSeen).forEach(menu => standingMenus.add(menu));
function openMenus() {
  if (!activity.action) return [];
  const isPopup = layer => layer && layer.getBoundingClientRect().height < innerHeight * 0.9 && !layer.matches(`${DIALOGS},nav,aside,header`);
  const menus = [...all(POPUPS).filter(menu => !standingMenus.has(menu)), ...expandedByLastPress()];
  return menus.filter(menu => isSeen(menu) && isPopup([...lineage(menu)].slice(0, 5).find(isFloating)));
}

// A menu with no role, by its button's word that it is open.
function expandedByLastPress() {
  const button = lastPressed?.isConnected && closest(lastPressed, '[aria-expanded=true]');
  return button ? [...elementsOfIds(button, 'aria-controls'), button.nextElementSibling].filter(each => each && /fixed|absolute/.test(styleOf(each).position)) : [];
}

// The elements that the last few presses have added or restyled, each with the box that was pressed.
const stirred = new Map();
let pressedBox = null;
changeWatchers.add(records => {
  if (!activity.action || activity.timer?.background) return;
  for (const {target, type, addedNodes} of records.slice(0, 60)) {
    for (const node of type === 'attributes' ? [target] : [...addedNodes].slice(0, 5)) {
      if (node.nodeType !== Node.ELEMENT_NODE) continue;
      stirred.delete(node);
      stirred.set(node, {action: activity.action, isAdded: type !== 'attributes', box: pressedBox});
    }
  }
  for (const node of stirred.keys()) if (stirred.size > 300) stirred.delete(node); else break;
});
const addedByAction = () => [...stirred].filter(([node, each]) => each.isAdded && each.action === activity.action && node.isConnected).map(([node]) => node);

// The action that opened the pop-over around an element, or 0. It came beside what was pressed, and covers part of the page.
function popoverAge(element) {
  const layer = closest(parentOf(element), node => /fixed|absolute/.test(styleOf(node).position) && stirred.has(node));
  const {action, box: pressed} = stirred.get(layer) || {};
  if (!pressed || layer.matches(`${ROWS},${DIALOGS.replace('[role=dialog],', '')},nav,aside,header,[role=alert],[role=status]`) || contains(layer, pressed.element)) return 0;
  const box = layer.getBoundingClientRect(), gap = Math.max(box.left - pressed.right, pressed.left - box.right, box.top - pressed.bottom, pressed.top - box.bottom);
  const covers = document.elementsFromPoint(box.left + box.width / 2, box.top + box.height / 2).some(under => !contains(layer, under) && !contains(under, layer));
  return gap < 32 && covers && box.height < innerHeight * 0.9 ? action : 0;
}

// Among equal matches, those of the newest pop-over.
function inFront(elements) {
  const ages = elements.map(popoverAge), newest = Math.max(...ages);
  return elements.filter((_, index) => ages[index] === newest);
}

const animated = () => roots().flatMap(root => root.getAnimations()).filter(each => each.playState === 'running' && each.effect?.getComputedTiming().endTime < 1500).map(each => each.effect.target);
const isAnimated = element => animated().some(target => contains(target, element));
const hasOwnWork = limit => [...openRequests].some(each => each.cause.action === activity.id && !isLooping(each.cause)) ||
  scheduledWork().some(each => each.action === activity.id && !each.repeats && !each.inert && each.delay <= limit);

let changedAt = -Infinity;
changeWatchers.add(() => { if (!activity.timer?.background) changedAt = now(); });
const mayYetOpen = () => now() - changedAt < 80 || hasOwnWork(400) || animated().some(target => !drawnBefore.has(target));

// Whether it is still in view once it has had the time to fade.
async function staysOpen({ref}) {
  for (const until = now() + 900; now() < until;) {
    await nextFrames();
    const element = deref(ref);
    if (!element || !isSeen(element)) return false;
    if (!isAnimated(element) && !hasOwnWork(400)) return true;
  }
  return true;
}

const saysOpen = ({ref}) => Boolean(deref(ref)) && [deref(ref), surfaceOf(deref(ref))].some(node => node && expandedState(node));

// A point beside the field where a click does nothing but close what is open.
function spotBeside({ref}) {
  const field = deref(ref);
  if (!field) return null;
  const {left, top, right, height} = (surfaceOf(field) || field).getBoundingClientRect(), dialog = closest(field, DIALOGS);
  const isBare = hit => contains(hit, field) ? (!dialog || contains(dialog, hit) || hit === document.documentElement) && !closest(hit, node => node.matches(`${CONTROLS},label,${ROWS}`) || (node !== dialog && styleOf(node).cursor === 'pointer'))
    : !drawnBefore.has(hit) && areaShare(hit) > 0.85 && !hit.matches(CONTROLS);
  const points = [4, 10, 18, 30].flatMap(gap => [[left - gap, top + height / 2], [right + gap * 3, top + height / 2], [left + 4, top - gap]]);
  const [x, y] = points.find(point => elementAt(...point) && isBare(elementAt(...point))) || [];
  return x === undefined ? null : {state: 'ready', x, y};
}

// The next Enter reaches the widget, but the browser does not submit the form for it.
function keepEnterLocal() {
  const done = new AbortController(), stop = event => { event.preventDefault(); event.stopImmediatePropagation(); };
  listen.call(window, 'keypress', event => event.key === 'Enter' && event.target.form && event.target.localName === 'input' && event.preventDefault(), {capture: true, signal: done.signal});
  listen.call(window, 'submit', stop, {capture: true, signal: done.signal});
  listen.call(window, 'keyup', () => done.abort(), {capture: true, signal: done.signal});
  later(() => done.abort(), 3000);
}
