// Names and rows that the page draws only when asked: scripted tooltips, and what a virtual list has left out.

// Controls that show no words, and have not been hovered over yet. In a table, only those of the wanted row.
function unlabelled({words}) {
  const found = all(PRESSABLE).filter(control => !tooltips.has(control) && control.textContent.length < 40 && (words || !control.closest('tr,[role=row]')))
    // A row's icons may show only on hover, and an icon set's own name for one is not what its tooltip says.
    .filter(control => (words ? isRendered : isSeen)(control) && !control.ariaLabel && !control.getAttribute('title') && !/[\p{L}\p{N}]/u.test(wordsIn(control, words ? `${ICON_FONT},[role=img]` : ICON_FONT)));
  return describeAll((words ? within(found, words, true) : found).slice(0, 40));
}

// A kit may draw every tooltip in one element, which has no role.
let lastTip = null;
const isTooltip = node => node === lastTip || node.matches('[role=tooltip]');
const shownTips = () => [...all('[role=tooltip]'), ...lastTip ? [lastTip] : []].filter(isSeen);

// The control that was hovered last, if no words came for it. They may still come.
let awaitsTooltip = null;

// A late tooltip of the icon before must not name this one: Delete would be taken for Edit.
function isAnothersTip(tip, control) {
  const owners = [...lineage(tip)].slice(0, 3).filter(node => node.id).flatMap(node => all(`[aria-describedby~="${CSS.escape(node.id)}"]`));
  if (owners.length) return !owners.some(owner => contains(owner, control) || contains(control, owner));
  const centre = node => { const {x, y, width, height} = node.getBoundingClientRect(); return [x + width / 2, y + height / 2]; };
  const gapTo = node => Math.hypot(...centre(node).map((at, axis) => at - centre(tip)[axis]));
  return Boolean(awaitsTooltip?.isConnected) && gapTo(awaitsTooltip) < gapTo(control);
}

// Waits for what the hover has set off, and keeps the words that appeared.
async function readTooltip({ref}) {
  const control = deref(ref), read = () => {
    const fresh = all('*').filter(node => !drawnBefore.has(node) && hasOwnText(node) && isSeen(node) && !closest(node, `${CONTROLS},${MESSAGES}`) && (closest(node, '[role=tooltip]') || closest(node, isFloating)));
    const changed = shownTips().filter(node => tipsBefore.get(node) !== node.textContent).reverse();
    const tip = elementsOfIds(control, 'aria-describedby').find(isSeen) || [...changed, ...fresh].find(each => !isAnothersTip(each, control));
    if (tip && fresh.length < 2 && !closest(tip, node => node.querySelector(CONTROLS) && isFloating(node))) lastTip = tip;
    return tip ? tidy(wordsIn(tip)) : '';
  };
  if (!control) return '';
  const since = now() - 100, hasTimer = () => [...timers.values()].some(timer => timer.setAt > since && timer.delay <= 1000 && !isLooping(timer.cause));
  const isDue = () => control.matches('[aria-describedby]') || hasTimer() || mayYetOpen();
  // With many icons to read, their tooltips' delays would add up.
  for (const timer of [...timers.values()]) timer.hurry?.();
  let words = '';
  for (let round = 0; !words && now() - since < 1500 && (round < 2 || isDue()); round++) words = (await nextFrames(), read());
  tooltips.set(control, words.slice(0, 200));
  awaitsTooltip = words ? null : control;
  return words;
}

let tipsBefore = new Map();
function noteTooltips() {
  noteDrawn();
  tipsBefore = new Map(shownTips().map(node => [node, node.textContent]));
}

// Panes that scroll over far more than they have drawn.
function virtualLists() {
  return all('div,ul,main,section,tbody').filter(pane => {
    if (pane.scrollHeight < pane.clientHeight * 2 || pane.clientHeight < 60 || !/auto|scroll/.test(styleOf(pane).overflowY) || !isSeen(pane)) return false;
    const boxes = findIn(pane, '*').filter(node => textNodes(node).some(text => text.data.trim())).map(node => node.getBoundingClientRect()).filter(box => box.height);
    const drawn = Math.max(...boxes.slice(-500).map(box => box.bottom)) - Math.min(...boxes.slice(0, 500).map(box => box.top));
    return boxes.length > 2 && drawn < pane.scrollHeight - pane.clientHeight;
  }).slice(0, 3).map(pane => ({ref: refOf(pane), top: pane.scrollTop}));
}
const scrollListTo = ({ref, top}) => (deref(ref)?.scrollTo({top, behavior: 'instant'}), nextFrames());
