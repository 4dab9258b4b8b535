// Walking the document through shadow roots, and what counts as visible.

const shadowOf = element => element.shadowRoot || closedRoots.get(element);
const parentOf = node => node.assignedSlot || node.parentElement || node.parentNode?.host || null;
const childrenOf = node => [...node.children];
const textNodes = element => [...element.childNodes].filter(node => node.nodeType === Node.TEXT_NODE);
const styleOf = element => getComputedStyle(element);

// Caches a result until the document changes.
function perEpoch(compute) {
  let epoch = -1, value;
  return () => {
    if (epoch !== activity.epoch || document.readyState === 'loading') [value, epoch] = [compute(), activity.epoch];
    return value;
  };
}

const observedRoots = new WeakSet();
const roots = perEpoch(() => {
  const found = [document];
  for (const root of found) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT);
    for (let element; (element = walker.nextNode());) {
      const shadow = shadowOf(element);
      if (!shadow) continue;
      found.push(shadow);
      if (!observedRoots.has(shadow)) { observedRoots.add(shadow); observe(shadow); }
    }
  }
  return found;
});

// A look asks the same few questions of every element, so the answers are kept until the document changes.
const selections = perEpoch(() => new Map());
// Focus, a tick or an open pop-over changes with no mutation.
const asksForState = selector => /:(?!not\(|is\(|disabled)/.test(selector);
function all(selector) {
  noteMutations(observer.takeRecords());
  const kept = document.readyState === 'complete' && !asksForState(selector) ? selections() : new Map();
  if (!kept.has(selector)) kept.set(selector, roots().flatMap(root => [...root.querySelectorAll(selector)]));
  return [...kept.get(selector)];
}

// The descendants that match, in the order in which they are drawn.
function findIn(node, selector) {
  if (roots().length === 1) return [...node.querySelectorAll(selector)];
  const children = node.localName === 'slot' ? node.assignedElements({flatten: true}) : childrenOf(shadowOf(node) || node);
  return children.flatMap(child => [...child.matches(selector) ? [child] : [], ...findIn(child, selector)]);
}

function* lineage(element) {
  for (let node = element; node; node = parentOf(node)) yield node;
}
function closest(element, test) {
  for (const node of lineage(element)) if (typeof test === 'string' ? node.matches(test) : test(node)) return node;
  return null;
}
const contains = (outer, inner) => Boolean(inner && closest(inner, node => node === outer));

const tidy = text => (text || '').replace(/[\u200b-\u200d\u00ad\ufeff]/g, '').replace(/\s+/g, ' ').trim();
const fold = text => tidy(text).normalize('NFKC').toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
const GLYPHS = /[\p{Co}\p{Extended_Pictographic}\ufe0f\u2190-\u21ff\u25a0-\u27bf\u2b00-\u2bff«»‹›×⋮⋯]/gu;
const escaped = text => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

// A name as it is compared: case, spacing, a trailing colon or star and icon glyphs do not count.
function normal(text) {
  const folded = fold(text);
  return tidy(folded.replace(GLYPHS, ' ')).replace(/^([+<>]\s+|\*\s*(?=\p{L})|\*\s+)|(\s*([:*]|\.\.\.|\s[<>]+))+$/gu, '') || folded;
}

function isRendered(element) {
  if (!element.isConnected) return false;
  return takesRoom(element) || (styleOf(element).display === 'contents' && isRendered(parentOf(element)));
}

// In itself, or in what overflows it.
function takesRoom(element) {
  const isVisible = element.checkVisibility({visibilityProperty: true}), box = isVisible && element.getBoundingClientRect();
  if (box && box.width > 0 && box.height > 0) return true;
  const passesOn = isVisible ? styleOf(element).overflow === 'visible' : styleOf(element).display === 'contents';
  return passesOn && [...childrenOf(element), ...shadowOf(element)?.children || []].slice(0, 20).some(takesRoom);
}

// Moved far above or beside the page until it is wanted, as a fly-out menu or a row's actions are.
function isParked(element, {position, top, left} = styleOf(element)) {
  if (position === 'static' || !(parseFloat(top) < -900 || parseFloat(left) < -900)) return false;
  const box = element.getBoundingClientRect();
  return box.bottom + scrollY < 0 || box.right + scrollX < 0;
}

// Rendered, but not visible: transparent, a pixel wide, off the page or collapsed.
function isFaint(element) {
  if (styleOf(element).display === 'contents') return false;
  if (!element.checkVisibility({opacityProperty: true})) return true;
  const box = element.getBoundingClientRect();
  if (box.width && box.height && box.width <= 2 && box.height <= 2) return true;
  let scrolled = 0;
  for (const node of lineage(element)) {
    scrolled += node.scrollLeft;
    if (node === document.body || node === document.documentElement) continue;
    const style = styleOf(node);
    if (style.overflow !== 'visible' && !/^(inline|contents)$/.test(style.display) && (node.offsetHeight <= 1 || node.offsetWidth <= 1)) return true;
    if ((box.bottom < 0 || box.right < 0) && isParked(node, style)) return true;
    if (style.position === 'fixed') {
      const layer = node.getBoundingClientRect();
      return layer.left >= innerWidth || layer.top >= innerHeight || layer.right < 0 || layer.bottom < 0 || (layer.right === 0 && layer.width > 0);
    }
  }
  return box.right + scrolled < 0;
}
const isSeen = element => isRendered(element) && !isFaint(element);

const UNREAD = 'script,style,noscript,template,select,textarea,datalist';
const ICON_FONT = '[class*=material-icons],[class*=material-symbols],mat-icon';

// The words inside a node as they are laid out, without the values of fields. `skip` leaves out more.
function wordsIn(node, skip = ICON_FONT, shownOnly = node.checkVisibility?.()) {
  if (node.nodeType === Node.TEXT_NODE) return node.data;
  if (node.nodeType !== Node.ELEMENT_NODE) return '';
  const children = node.localName === 'slot' ? node.assignedNodes({flatten: true}) : (shadowOf(node) || node).childNodes;
  let words = '';
  for (const child of children) {
    if (words.length > 400) break;
    if (child.nodeType !== Node.ELEMENT_NODE) { words += wordsIn(child); continue; }
    if (child.matches(UNREAD) || child.matches(skip)) continue;
    const {display, visibility} = styleOf(child);
    if (shownOnly && (display === 'none' || visibility === 'hidden' && !child.matches(CONTROLS) && styleOf(node).visibility !== 'hidden')) continue;
    const inner = child.localName === 'img' ? ` ${child.alt} ` : wordsIn(child, skip, shownOnly) || (child.ariaLabel ? ` ${child.ariaLabel} ` : '');
    words += display === 'inline' && child.localName !== 'br' ? inner : ` ${inner} `;
  }
  return words;
}

// All the text that a person can read in an element, line by line, shadow roots included.
function shownText(element) {
  const inner = roots().slice(1).filter(root => contains(element, root.host)).flatMap(root => [...root.childNodes]);
  const readable = node => node.nodeType === Node.TEXT_NODE ? (node.parentNode.host.checkVisibility() ? node.data : '')
    : node.nodeType === Node.ELEMENT_NODE && !node.matches(UNREAD) && isRendered(node) ? node.innerText : '';
  return [element.innerText ?? element.textContent, ...inner.map(readable)].filter(Boolean).join('\n');
}

// The deepest elements whose text holds the words, visible or not.
function holdersOf(words) {
  const squash = text => text.normalize('NFKC').toLowerCase().replace(/[\s\u200b-\u200d\u00ad]+/g, '').replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
  const needle = squash(words), found = [];
  const descend = node => {
    if (!squash(node.textContent).includes(needle)) return;
    const before = found.length;
    for (const child of childrenOf(node)) if (!child.matches(UNREAD)) descend(child);
    const own = () => squash([...node.childNodes].filter(n => n.nodeType === Node.TEXT_NODE).map(n => n.data).join(''));
    const spread = () => squash([...node.childNodes].filter(n => !n.matches?.(UNREAD)).map(n => n.querySelector?.(UNREAD) ? wordsIn(n, UNREAD, false) : n.textContent).join(''));
    if ((found.length === before ? spread() : own()).includes(needle)) found.push(node instanceof ShadowRoot ? node.host : node);
  };
  if (needle) roots().forEach(root => (root === document ? document.body : root) && descend(root === document ? document.body : root));
  return found;
}

// Whether the text holds the words whole: ORD-1 is not in ORD-10 or ORD-1-B, nor 40 in 40.50.
function holdsWhole(text, words) {
  return new RegExp(`(?<![\\p{L}\\p{N}_]|[\\p{L}\\p{N}][-.@]|\\d[,/])${escaped(fold(words))}(?![\\p{L}\\p{N}_]|[-.@][\\p{L}\\p{N}]|[,/]\\d)`, 'u').test(fold(text));
}

function elementAt(x, y) {
  let hit = document.elementFromPoint(x, y);
  for (let inner; hit && (inner = shadowOf(hit)?.elementFromPoint(x, y)) && inner !== hit;) hit = inner;
  return hit;
}
function focused() {
  let active = document.activeElement;
  while (active && shadowOf(active)?.activeElement) active = shadowOf(active).activeElement;
  return active;
}

const refs = new WeakMap();
const byRef = new Map();
// Refs start at a random number, so that one from an earlier document finds nothing.
let lastRef = randomNumber() * 1e6;
function refOf(element) {
  if (!refs.has(element)) { refs.set(element, ++lastRef); byRef.set(lastRef, new WeakRef(element)); }
  return refs.get(element);
}
function deref(ref) {
  const element = byRef.get(ref)?.deref();
  return element?.isConnected ? element : null;
}
