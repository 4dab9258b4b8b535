// From a task's target to the elements that it names. Nothing here guesses: other words belong to relocation.

const ROLE_FAMILIES = [['textbox', 'searchbox', 'spinbutton'], ['combobox', 'listbox'], ['checkbox', 'switch'], ['cell', 'gridcell'], ['table', 'grid', 'treegrid'], ['dialog', 'alertdialog']];
const hasRole = (element, role) => {
  const actual = ariaRole(element);
  return actual === role || ROLE_FAMILIES.some(family => family.includes(role) && family.includes(actual));
};

const FITS = {
  fill: element => TYPED.includes(ariaRole(element)) && element.localName !== 'select',
  select: element => ['combobox', 'listbox', 'radiogroup'].includes(ariaRole(element)) || element.matches('[aria-haspopup=listbox]'),
  check: element => TOGGLES.includes(ariaRole(element)) || element.ariaPressed !== null,
  upload: element => element.matches('input[type=file]'),
};
FITS.uncheck = FITS.check;

// An editor counts once, not again for the textarea that it types through.
const fields = () => all(`${FIELDS},${CODE_EDITORS},fieldset,[aria-pressed],[role^=menuitem][aria-checked]`).filter(field => !field.parentElement?.closest(CODE_EDITORS));

// A quick way to rule out a plain link or button.
const longestWord = words => (words.match(/[a-z0-9]+/g) || ['']).reduce((a, b) => b.length > a.length ? b : a);
const lacksWord = (element, word) => !element.childElementCount && !element.shadowRoot && element.matches('a,button:not([id])') && !tooltips.has(element) &&
  !element.matches('[aria-label],[aria-labelledby],[title],[data-tooltip],[role],[aria-haspopup]') && element.textContent.trim() && !element.textContent.toLowerCase().includes(word);

function named(elements, words) {
  const wanted = normal(words), probe = longestWord(wanted);
  const isNamed = name => {
    const seen = normal(name);
    return seen === wanted || normal(seen.replace(/\s*\((required|optional)\)$|\s+required$/, '')) === wanted;
  };
  return elements.filter(element => !lacksWord(element, probe) && namesOf(element).some(isNamed));
}

// Elements whose whole text is the words. One line of a card or of a panel's heading names it; one word of a button does not name the button.
function withText(words) {
  const wanted = normal(words), found = new Set();
  for (const holder of holdersOf(wanted)) {
    if (normal(wordsIn(holder)) !== wanted) continue;
    const control = closest(holder, PRESSABLE) || closest(holder, looksClickable);
    if (control && control !== holder && normal(wordsIn(control)) !== wanted) {
      const ownLine = (control.innerText || '').split(/[\n\t]/).some(line => normal(line) === wanted);
      const isPanel = control.querySelector(HEADINGS) || control.parentElement?.matches(HEADINGS);
      const terse = ariaRole(control) === 'button' && !isPanel && tidy(wordsIn(control)).split(' ').length <= wanted.split(' ').length + 2;
      if (!ownLine || terse) continue;
    }
    found.add(holder);
  }
  return [...found];
}

function bySelector({css, xpath, testid}) {
  if (css) {
    const [first, ...inner] = css.split(' >>> ');
    return inner.reduce((hosts, part) => hosts.flatMap(host => [...(shadowOf(host) || host).querySelectorAll(part)]), all(first));
  }
  if (testid) return all(['testid', 'test', 'test-id', 'cy', 'qa'].map(name => `[data-${name}="${CSS.escape(testid)}"]`).join());
  const result = document.evaluate(xpath, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
  return Array.from({length: result.snapshotLength}, (_, i) => result.snapshotItem(i)).filter(node => node.nodeType === Node.ELEMENT_NODE);
}

// It borrows the words beside it, which in a row that can be clicked are the row's own.
const isNamelessToggle = control => TOGGLES.includes(ariaRole(control)) && isNameless(control) && !control.getAttribute('title') && !tidy(wordsIn(control));

const isInClickableRow = element => closest(element, node => node.matches('tr,[role=row]') && ownHandlers(node));

const near = tier => Object.assign(tier, {isNear: true});

// What to try, best first. The first tier with something in view wins.
function tiersFor(target, verb) {
  const words = target.text || target.label;
  const ofRole = elements => target.role ? elements.filter(element => hasRole(element, target.role)) : elements;
  if (target.css || target.xpath || target.testid) {
    return [() => ofRole(bySelector(target)).filter(element => !words || namesOf(element).some(name => holdsWhole(name, normal(words))))];
  }
  if (target.role) {
    const candidates = () => ofRole(all(`[role],${CONTROLS},${Object.keys(TAG_ROLES).join()}`));
    return words ? [() => named(candidates(), words), () => candidates().filter(e => !e.matches(CONTROLS) && holdsWhole(wordsIn(e), words)),
      near(() => nearlyNamed(candidates(), target)), near(() => FITS[verb] ? ofRole(captioned(words, verb)) : []),
      near(() => verb === 'extract' ? candidates().filter(e => holdsWhole(wordsIn(e), words)) : [])] : [candidates];
  }
  const fitting = () => fields().filter(FITS[verb] || (field => field.matches(FIELDS)));
  if (!words) return [FITS[verb] ? fitting : () => all(PRESSABLE)];
  const inputs = () => [...named(fitting(), words), ...target.widgets ? drivenWidgets(target.widgets, words) : []];
  const isOwnName = control => FITS[verb] || !isNamelessToggle(control);
  const [pressable, text] = [() => named(all(PRESSABLE), words).filter(isOwnName), () => withText(words)];
  const others = () => named(all('[aria-label],[title],img[alt]').filter(element => !element.matches(CONTROLS)), words);
  const [nearPressable, nearInputs, byCaption] = [() => nearlyNamed(all(PRESSABLE), target).filter(isOwnName), () => nearlyNamed(fitting(), target), () => captioned(words, verb)].map(near);
  byCaption.byCaption = true;
  const groups = () => named(all('[role=group],[role=toolbar],[role=tablist]'), words).filter(group => choicesIn(group).length);
  if (verb === 'select') return [inputs, () => named(fields().filter(FITS.fill), words), groups, nearInputs, byCaption, pressable, nearPressable, near(() => listsShowing(words))];
  if (verb === 'upload') return [inputs, pressable, nearInputs, byCaption, text];
  if (verb === 'fill' && target.recorded?.length) return [inputs, () => named(all('select'), words)];
  if (FITS[verb]) return [inputs, nearInputs, byCaption];
  if (verb === 'table') return [() => all(TABLES).filter(table => [table.ariaLabel, ...textOfIds(table, 'aria-labelledby'), table.caption?.textContent, sectionOf(table)].some(name => name && normal(name) === normal(words))),
    () => all('th,[role=columnheader]').slice(0, 300).filter(cell => normal(visibleText(cell)) === normal(words)).map(cell => cell.closest(TABLES)).filter(Boolean),
    () => text().map(holder => holder.closest(TABLES)).filter(Boolean),
    () => text().slice(0, 5).map(plainGridOf).filter(Boolean)];
  if (verb === 'extract') return [inputs, () => named(all('output,[aria-label],[aria-labelledby]'), words), text, () => holdersOf(words).filter(e => holdsWhole(wordsIn(e), words))];
  if (target.label) return [inputs, pressable, others, nearInputs];
  const outsideTooltips = () => text().filter(e => verb !== 'click' || !closest(e, isTooltip));
  const ownInputs = () => inputs().filter(field => !(isNamelessToggle(field) && isInClickableRow(field)));
  const countedHeadings = near(() => nearlyNamed(all(HEADINGS).filter(looksClickable), target));
  return [pressable, () => [...text(), ...others()].filter(e => roleOf(e) === 'clickable' && !e.closest('label')?.control), ownInputs, nearPressable, outsideTooltips, others, nearInputs, countedHeadings,
    near(() => target.turns_page ? arrowsNamed(words) : [])];
}

let lastPressed = null;

// Levels from the text up to its common ancestor with the element. Infinity when the element is in another row.
function distance(holder, element) {
  const above = [...lineage(holder)], below = [];
  const common = closest(element, node => above.includes(node) || (below.push(node), false));
  const level = above.indexOf(common), wordsBranch = above[level - 1], branch = below.at(-1);
  if (!common) return Infinity;
  if (!wordsBranch || !branch) return level;
  const passed = above.slice(0, level), heading = passed.find(node => node.matches(HEADINGS));
  const titles = isTitleRow(wordsBranch) || heading && !wordsBranch.querySelector(`${CONTROLS},p,table`) || wordsBranch.matches(`${HEADINGS},header,thead,[class*=head],[class*=title]`);
  if (titles) {
    // In a flat run of headings, each owns what follows it up to the next of its kind.
    const rival = isTitleRow(wordsBranch) ? isTitleRow : node => shapeOf(node) === shapeOf(wordsBranch);
    for (let node = wordsBranch.nextElementSibling; node && !rival(node); node = node.nextElementSibling) if (node === branch) return level;
    return common === document.body || childrenOf(common).filter(rival).length > 1 ? Infinity : level;
  }
  if (common.matches('body,html,main') || passed.some(node => isRecord(node) || node.matches(SECTIONS))) return Infinity;
  if (common.matches('tr,[role=row]')) return level;
  if (below.some(node => node !== element && isRecord(node))) return Infinity;
  const alike = shapeOf(wordsBranch) === shapeOf(branch) && branch !== element && tidy(wordsIn(branch, CONTROLS));
  return alike && !isRecord(common) && !common.matches(`${DIALOGS},${SECTIONS}`) ? Infinity : level;
}

// A heading such as "Results for KT-400" repeats the query whatever was found, and so says nothing of the rows below it.
function echoesQuery(holder, words) {
  if (closest(holder, isRecord) || normal(wordsIn(holder)) === normal(words)) return false;
  const queries = [...new URL(location.href).searchParams.values(), ...all('input').filter(field => !field.closest(ROWS)).map(field => field.value)];
  return queries.some(query => fold(query) === fold(words));
}

// The elements in the smallest row, card or section that holds the words. `whole` keeps all that belong to it.
function within(elements, words, whole = false) {
  const typed = all('input,textarea').filter(field => field.closest(ROWS) && fold(field.value) === fold(words));
  const labelled = all('[aria-label]').filter(node => node.matches(`${SECTIONS},${ROWS},nav,table`) && normal(node.ariaLabel) === normal(words));
  // A cell that is cut short has its whole text as its tooltip.
  const cut = all('[title]').filter(node => normal(node.getAttribute('title')) === normal(words) && !node.matches(FIELDS) && /\S\s*\.\.\.|\.\.\.\s*\S/.test(fold(node.textContent)));
  const clipped = /\.\.\.$/.test(fold(words)) ? holdersOf(fold(words).slice(0, -3)).filter(holder => isCutTo(holder, words)) : [];
  const holders = [...holdersOf(words).filter(holder => holdsWhole(wordsIn(holder), words) || holdsWhole(holder.innerText, words)), ...typed, ...labelled, ...cut, ...clipped].filter(isRendered);
  const exact = holders.filter(holder => cut.includes(holder) || normal(holder.value || wordsIn(holder)) === normal(words));
  // A row that says exactly "Acme Ltd" rules out the row of "Acme Ltd East", even when it lacks the control.
  const groups = exact.some(holder => closest(holder, isRecord)) ? [exact, holders.filter(holder => !closest(holder, isRecord))] : [exact, holders];
  for (const group of groups) {
    const found = new Set();
    for (const holder of group.slice(0, 50)) {
      const reach = closest(holder, node => isRecord(node) && !node.querySelector(ROWS)) || document.documentElement;
      const owned = echoesQuery(holder, words) ? elements.filter(e => !closest(e, isRecord)) : elements;
      const levels = owned.filter(e => contains(reach, e) || contains(e, holder)).map(e => [e, distance(holder, e)]).filter(([, level]) => level < Infinity);
      const least = Math.min(...levels.filter(([e]) => surfaceOf(e)).map(([, level]) => level));
      levels.forEach(([e, level]) => (whole || level <= least) && found.add(e));
      // A row's menu is often drawn at the end of the body. It belongs to the row whose button opened it.
      if (!levels.some(([e]) => e !== lastPressed && !whole) && lastPressed?.isConnected && distance(holder, lastPressed) < Infinity) {
        const floats = node => node.matches('[role=menu],[role=listbox],:popover-open,[class*=menu],[class*=dropdown]') && /fixed|absolute/.test(styleOf(node).position) || node.matches('[role=menu]');
        elements.filter(e => isSeen(e) && closest(e, floats) && !closest(e, node => node.matches('tr,[role=row]'))).forEach(e => found.add(e));
      }
    }
    if (found.size) return elements.filter(element => found.has(element));
  }
  return [];
}

// What is typed into, for a field that is out of view: a date's first segment, or the text that shows its value until it is clicked.
function frontOf(field) {
  if (field.localName !== 'input' || isSeen(field)) return field;
  const showsValue = node => node && isSeen(node) && mayBeEdited(node) && tidy(wordsIn(node)) === tidy(field.value || field.placeholder);
  return segmentsOf(field)[0] || [field.previousElementSibling, field.nextElementSibling].find(showsValue) || field;
}

// The parts of one date, or the boxes of one code, are one field.
function asOneField(found) {
  const real = found.filter(element => !isCopy(element));
  const [first, ...rest] = new Set((real.length ? real : found).map(element => segmentsOf(element)[0] || element)), boxes = codeBoxes(first);
  return boxes[0] === first && rest.every(each => boxes.includes(each)) ? [first] : [first, ...rest];
}

// An open menu or pop-over comes before the page behind it.
function match(target, verb) {
  const words = target.text || target.label;
  if (!words || target.nth || ['extract', 'table'].includes(verb)) return matchAmong(target, verb, () => true);
  const menus = FITS[verb] ? [] : openMenus();
  const inMenu = menus.length && matchAmong(target, verb, element => menus.some(menu => contains(menu, element)));
  const found = inMenu?.shown?.length ? inMenu : matchAmong(target, verb, () => true);
  return found.shown.length > 1 && found.shown.length < 200 ? {...found, shown: ofFilledForm(inFront(withoutJumpLinks(asTyped(onScreen(found.shown, words), words))))} : found;
}

// A link that only jumps to the section which holds another match stands for that one.
function withoutJumpLinks(elements) {
  const landing = link => /^#./.test(link.getAttribute('href')) ? document.getElementById(link.getAttribute('href').slice(1)) : null;
  const jumps = link => landing(link) && !contains(landing(link), link) && elements.some(other => contains(landing(link), other) && !landing(other)?.contains(link));
  return elements.filter(link => !(link.matches('a:not([role],[data-toggle],[data-bs-toggle])') && jumps(link)));
}

// Words on the screen come before the tooltip of a control that shows other words.
function onScreen(elements, words) {
  const says = element => holdsWhole(wordsIn(element), normal(words));
  const isByTooltip = element => element.matches(PRESSABLE) && normal(element.getAttribute('title')) === normal(words) && showsWords(element) && !says(element);
  return elements.some(element => showsWords(element) && says(element)) ? elements.filter(element => !isByTooltip(element)) : elements;
}

// The control that ends a dialog's top line, where its × is.
function cornerOf(dialog) {
  const boxes = findIn(dialog, CONTROLS).filter(isSeen).map(control => [control, control.getBoundingClientRect()]);
  const lineEnd = Math.min(...boxes.map(([, box]) => box.bottom)), side = styleOf(dialog).direction === 'rtl' ? -1 : 1;
  return boxes.filter(([, box]) => box.top < lineEnd).sort(([, a], [, b]) => side * (b.right - a.right))[0]?.[0];
}

// A menu that has no landmark: a list whose items are each one link and no more.
function isInLinkList(link) {
  const items = [...link.closest('li')?.parentElement.children ?? []];
  return items.length > 2 && items.every(item => tidy(item.querySelector('a[href]')?.textContent) === tidy(item.textContent));
}

// Among equal matches, the one that shows the words as they were typed. The others must be the user "admin" beside
// "Admin", or the × of the same dialog beside its "Close". Words with no capital may have been typed without care.
function asTyped(elements, words) {
  const wanted = tidy(words), texts = element => [element.innerText, wordsIn(element)].map(tidy);
  const [own, ...twins] = elements.filter(element => showsWords(element) && tidy(element.innerText) === wanted);
  if (!own || twins.length || wanted === wanted.toLowerCase()) return elements;
  const dialog = closest(own, DIALOGS), isInRow = element => closest(element, isRecord) && !closest(element, NAVIGATION) && !isInLinkList(own);
  const isOther = element => texts(element).every(text => text === wanted.toLowerCase()) || (dialog && !showsWords(element) && element === cornerOf(dialog));
  return elements.every(element => !isInRow(element) && (element === own || isOther(element))) ? [own] : elements;
}

// Among equal matches, the one button that submits what the last action entered.
function ofFilledForm(elements) {
  const form = [...held.values()].findLast(entry => entry.action === activity.action)?.field.form;
  const own = elements.filter(element => form && element.form === form);
  return own.length === 1 && isSubmit(own[0]) && !closest(own[0], isRecord) ? own : elements;
}

// A page has many icons with one sign, and those behind a dialog are not meant.
function isSignBehindDialog(element, {text}) {
  const sheet = text && !/[\p{L}\p{N}]/u.test(text) && backdrop();
  return Boolean(sheet) && !contains(sheet, element) && !closest(element, DIALOGS);
}

function matchAmong(target, verb, isMeant) {
  let hidden = [], faint = [];
  for (const tier of tiersFor(target, verb)) {
    // An exact name that is out of view, or a count of matches, leaves no room for a near one.
    const unseen = (tier.isNear ? [...hidden, ...faint] : []).filter(element => !isCopy(element) && !element.matches('[role=listbox]') && !isSignBehindDialog(element, target));
    // A list must also have the option, so a caption in view may stand against lists that are out of view with their labels.
    const mayStand = tier.byCaption && verb === 'select' && unseen.every(list => list.labels?.length && ![...list.labels].some(isSeen));
    if (tier.isNear && (target.nth || (unseen.length && !mayStand))) continue;
    let elements = [...new Set(verb === 'table' ? tier().map(withItsBody) : verb === 'fill' ? tier().map(frontOf) : verb === 'select' ? tier().map(list => inputOfTags(list) || list) : tier())].filter(isMeant);
    if (target.within && elements.length) elements = within(elements, target.within);
    const usable = elements.filter(element => surfaceOf(element) || (verb === 'upload' && FITS.upload(element)));
    let shown = usable.filter(element => verb === 'upload' || isSeen(surfaceOf(element)) || element.matches('input[type=checkbox],input[type=radio],area'));
    // A widget and the field that it hides are one control, and so are an open list and its box.
    const stand = shown.filter(element => element.matches('select,input,textarea') && surfaceOf(element) !== element && !FITS.check(element)).map(surfaceOf).filter(Boolean);
    if (stand.length) shown = shown.filter(element => !stand.some(widget => contains(widget, element) && surfaceOf(element) !== widget || widget === element));
    if (verb !== 'extract' && shown.length > 1 && shown.length < 50) shown = shown.filter(outer => !shown.some(inner => inner !== outer && contains(outer, inner)));
    if (shown.length > 1 && shown.length < 50 && !target.nth && !shown.every(e => drawsNothing(surfaceOf(e) || e))) shown = shown.filter(e => !drawsNothing(surfaceOf(e) || e));
    if (target.role && !target.nth && verb !== 'extract' && shown.some(e => ariaRole(e) === target.role)) shown = shown.filter(e => ariaRole(e) === target.role);
    if (shown.length > 1 && shown.some(e => ariaRole(e) === 'combobox')) shown = shown.filter(e => ariaRole(e) !== 'listbox');
    // A spare file input that is not drawn has its name only from the words beside its neighbour.
    if (verb === 'upload' && shown.length > 1 && !target.nth && shown.some(isRendered)) shown = shown.filter(e => isRendered(e) || e.labels?.length || !shown.some(other => isRendered(other) && contains(parentOf(e), other)));
    if (verb === 'fill' && shown.length > 1 && shown.length < 20 && !target.nth) shown = asOneField(shown);
    const onlyWords = shown.length && verb !== 'extract' && shown.every(element => roleOf(element) === 'text');
    if (shown.length && !(onlyWords && (faint.length || hidden.length))) return {shown, hidden, isNear: tier.isNear};
    if (tier.isNear) continue;
    if (!faint.length) faint = usable;
    if (!hidden.length) hidden = elements.filter(element => !usable.includes(element));
  }
  return verb === 'extract' ? {shown: [], hidden: [...hidden, ...faint]} : {shown: faint, hidden};
}

function find({target, verb}) {
  let found;
  try {
    found = withEvidence(match(target, verb), target, verb);
  } catch (error) {
    if (error.name === 'SyntaxError') return {invalid: error.message};
    throw error;
  }
  const {shown, hidden} = found, limit = Math.max(40, target.nth || 0);
  const layers = new Set(shown.slice(0, limit).map(element => closest(element, DIALOGS)).filter(Boolean));
  const buried = element => layers.size > 1 && closest(element, DIALOGS) && !isOnTop(surfaceOf(element) || element) && shown.some(isOnTop);
  const listed = shown.slice(0, limit).filter(element => !buried(element));
  return {shown: describeAll(listed), hidden: shown.length ? [] : describeAll(hidden.slice(0, 10)),
    added: found.isNear ? listed.map(element => addedWords.get(element) || '') : null};
}
