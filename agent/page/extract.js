// Taking text out of the page, and what the page says around it.

function isForScreenReaders(element) {
  const box = element.getBoundingClientRect();
  if ((box.right < 0 || box.bottom < 0) && isParked(element)) return true;
  if (box.width > 2 && box.height > 2 && box.right > -1000) return false;
  const style = styleOf(element);
  return style.display !== 'none' && (style.overflow !== 'visible' || style.clip !== 'auto' || style.clipPath !== 'none' || (box.right <= -1000 && style.position === 'absolute'));
}

// An icon drawn in place of words leaves them with no size, or indented out of their box.
function hasTextOutOfSight(element) {
  if (element.firstElementChild) return false;
  const {fontSize, textIndent} = styleOf(element);
  return fontSize === '0px' || parseFloat(textIndent) < -900;
}

// The text that a sighted person reads: none that is only for screen readers, and no names of icons.
function visibleText(element, text = element.innerText ?? element.textContent) {
  // What is not laid out has no words in the text, and would take out their like.
  const isInText = node => node.innerText && (node.closest('select') || node).checkVisibility();
  const unseen = element.firstElementChild ? [...element.querySelectorAll('*')].filter(node => isInText(node) && (node.matches(`${ICON_FONT},[role=tooltip]`) || isForScreenReaders(node) || hasTextOutOfSight(node))) : [];
  const range = new Range();
  for (const node of unseen.filter(each => !unseen.some(outer => outer !== each && outer.contains(each))).reverse()) {
    // The same words may also be in view, so the right occurrence is counted out.
    const words = node.innerText.trim(), parts = text.split(words);
    range.setStart(element, 0);
    range.setEndBefore(node);
    const nth = Math.min(String(range).split(words).length, parts.length - 1);
    if (words && nth) text = `${parts.slice(0, nth).join(words).trimEnd()} ${parts.slice(nth).join(words).trimStart()}`;
  }
  return text.trim();
}

// Beside a label such as "Total:", the value is in the next cell or definition.
function valueBeside(element) {
  const label = element.closest('dt,th,td,label') || element, next = label.nextElementSibling;
  if (label.matches('dt,th,td') && next) return tidy(visibleText(next));
  return /:\s*$/.test(element.textContent) ? wordsBeside(element, 'nextSibling') : '';
}

function textOf(element, words) {
  if (element.matches(FIELDS)) return valueOf(element);
  const whole = shownText(element).trim(), own = visibleText(element, whole) || whole;
  return (words && normal(own) === normal(words) && valueBeside(element)) || own;
}

// An item's position distinguishes two equal rows of a virtual list from one row seen twice.
function positioned(element) {
  const scroller = scrollerOf(element), origin = scroller === document.scrollingElement ? 0 : scroller.getBoundingClientRect().top;
  return {ref: refOf(element), at: Math.round(element.getBoundingClientRect().top - origin + scroller.scrollTop)};
}

// A list that reuses its rows places each by itself, and their order in the document means nothing.
function asDrawn(items, nodeOf = item => item) {
  const isPlaced = item => [...lineage(nodeOf(item))].slice(0, 3).some(node => styleOf(node).position === 'absolute' && node.previousElementSibling && shapeOf(node.previousElementSibling) === shapeOf(node));
  if (!items.slice(-2).some(isPlaced)) return items;
  return items.map(item => [item, Math.round(nodeOf(item).getBoundingClientRect().top)]).sort((a, b) => a[1] - b[1]).map(([item]) => item);
}

function extract({target, shape, ref, scrolling}) {
  if (shape === 'all') return asDrawn(match(target, 'extract').shown).map(element => ({...scrolling ? positioned(element) : {}, value: textOf(element)}));
  return deref(ref) ? [{value: textOf(deref(ref), target.text || target.label)}] : null;
}

// The visible blocks of text in a node, apart from rows of data and from what `skip` rules out.
function textBlocks(node, skip, blocks = []) {
  const isData = each => each.matches('tr,[role=row]') ? each.children.length > 1 : each.matches('li,article') && !each.closest(`nav,${MESSAGES}`) && each.parentElement.childElementCount > 1 && each.textContent.length > 40;
  if (blocks.length > 300 || node.matches(UNREAD) || isData(node) || skip(node) || !(node.checkVisibility({visibilityProperty: true}) || styleOf(node).display === 'contents')) return blocks;
  const children = childrenOf(shadowOf(node) || node);
  if (node.textContent.length < 200 && children.every(child => styleOf(child).display.startsWith('inline'))) blocks.push(tidy(node.innerText));
  else [...(shadowOf(node) || node).childNodes].forEach(child => child.matches ? textBlocks(child, skip, blocks) : child.nodeType === Node.TEXT_NODE && blocks.push(tidy(child.data)));
  return blocks;
}

// What the page says near an element, or anywhere if there is none.
function surroundings({ref}) {
  const element = deref(ref) || document.body, above = [...lineage(element)].filter(node => node !== document.documentElement);
  // Another panel, with a heading or a table of its own, speaks for itself.
  const isPanel = node => node.matches(`aside,${TABLES}`) ||
    (node.matches('section,article,[role=region],[class*=card],[class*=panel],[class*=widget]') && Boolean(node.querySelector(`${HEADINGS},${TABLES}`)));
  const isApart = node => isPanel(node) && !above.includes(node) && !contains(element, node) && !node.matches(LIVE) && !node.querySelector('h1');
  // From the nearest scope outwards, until one takes in a further table.
  const tablesIn = node => node.querySelectorAll(TABLES).length + node.matches(TABLES), own = above.map(tablesIn).find(Boolean) ?? 0;
  const scopes = above.filter((node, i) => (!i || node === document.body || node.childElementCount > 1) && tablesIn(node) <= own);
  const area = above.find(node => node.matches(`${TABLES},section,main,body,${DIALOGS}`)) || element;
  const current = all('[aria-current=page],[aria-current=true]').filter(node => /^\d+$/.test(tidy(node.textContent)) && isSeen(node));
  const pager = current.length === 1 && [...lineage(current[0])].slice(1, 4).find(node => node.querySelectorAll(PRESSABLE).length > 1);
  return {
    lines: textBlocks(document.body, isApart).filter(Boolean),
    scopes: scopes.slice(0, 12).map(node => textBlocks(node, isApart).filter(Boolean).join(' ').slice(0, 6000)),
    pager: pager ? [current[0], ...pager.querySelectorAll(PRESSABLE)].map(node => tidy(node.textContent)).filter(text => /^\d+$/.test(text)).map(Number) : [],
    busy: Boolean(closest(element, '[aria-busy=true]')) || (element !== document.body && Boolean(element.querySelector('[aria-busy=true]'))),
    failure: messageOfFailure?.isConnected && /red|amber/.test(messageOfFailure.closest ? colourOf(messageOfFailure) : '') ? tidy(messageOfFailure.innerText) : '',
    spinner: [...area.querySelectorAll(SPINNERS)].some(isSeen),
  };
}
