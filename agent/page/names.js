// An element's role, and the names that a user would know it by.

const FIELDS = 'input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image]),textarea,select,' +
  '[contenteditable]:not([contenteditable=false]),[role=textbox],[role=searchbox],[role=combobox],[role=listbox],' +
  '[role=spinbutton],[role=slider],[role=checkbox],[role=radio],[role=switch],[role=radiogroup],[aria-haspopup=listbox]';
const PRESSABLE = 'a[href],area[href],button,summary,input[type=submit],input[type=button],input[type=reset],input[type=image],' +
  '[role=button],[role=link],[role^=menuitem],[role=tab],[role=option],[role=treeitem]';
const CONTROLS = `${PRESSABLE},${FIELDS}`;
const HEADINGS = 'h1,h2,h3,h4,h5,h6,legend,caption,summary,[role=heading]';
const CODE_EDITORS = '.CodeMirror,.ace_editor,.monaco-editor';
const TOGGLES = ['checkbox', 'radio', 'switch', 'menuitemcheckbox', 'menuitemradio'];
const TYPED = ['textbox', 'searchbox', 'spinbutton', 'combobox', 'slider'];
const INPUT_ROLES = {
  checkbox: 'checkbox', radio: 'radio', file: 'file', range: 'slider', number: 'spinbutton', search: 'searchbox',
  submit: 'button', button: 'button', reset: 'button', image: 'button',
};
const TAG_ROLES = {
  button: 'button', summary: 'button', textarea: 'textbox', select: 'combobox', option: 'option', table: 'table', tr: 'row',
  td: 'cell', th: 'columnheader', li: 'listitem', ul: 'list', ol: 'list', img: 'img', dialog: 'dialog', nav: 'navigation',
  main: 'main', form: 'form', article: 'article', section: 'region', fieldset: 'group', p: 'paragraph', output: 'status',
  progress: 'progressbar', h1: 'heading', h2: 'heading', h3: 'heading', h4: 'heading', h5: 'heading', h6: 'heading',
};

function ariaRole(element) {
  const given = element.getAttribute('role')?.split(' ')[0];
  if (given === 'listbox' && element.localName === 'input') return 'combobox';
  if (element.contentEditable === 'true' && !element.matches(PRESSABLE) && !TYPED.includes(given)) return 'textbox';
  if (given && given !== 'presentation' && given !== 'none') return given;
  if (element.localName === 'input') return INPUT_ROLES[element.type] || 'textbox';
  if (element.matches('a[href],area[href]')) return 'link';
  if (element.matches(`[contenteditable]:not([contenteditable=false]),${CODE_EDITORS}`)) return 'textbox';
  if (element.localName === 'fieldset' && element.querySelector('input[type=radio]')) return 'radiogroup';
  return TAG_ROLES[element.localName] || '';
}

function looksClickable(element) {
  if (element === document.body || element === document.documentElement) return false;
  if (ownHandlers(element) && element.localName !== 'form' && !element.querySelector(CONTROLS)) return true;
  const parent = parentOf(element);
  return styleOf(element).cursor === 'pointer' && !(parent && styleOf(parent).cursor === 'pointer');
}

function roleOf(element) {
  if (element.matches(`${CONTROLS},${CODE_EDITORS}`) || ariaRole(element) === 'radiogroup') return ariaRole(element) || 'combobox';
  return closest(element, node => looksClickable(node) || node.matches(PRESSABLE)) ? 'clickable' : 'text';
}

const elementsOfIds = (element, attribute) => (element.getAttribute(attribute) || '').split(/\s+/).map(id => id && element.getRootNode().getElementById?.(id)).filter(Boolean);
const textOfIds = (element, attribute) => elementsOfIds(element, attribute).map(node => tidy(wordsIn(node)));
const labelsOfIds = element => elementsOfIds(element, 'aria-labelledby').map(node => node.ariaLabel || wordsIn(node)).join(' ');

function columnHeader(cell) {
  const table = cell.closest('table'), row = cell.parentElement;
  const head = table?.tHead?.rows[table.tHead.rows.length - 1] || table?.rows[0];
  if (!head || head === row || head.querySelector('input:not([type=checkbox]),select,textarea')) return '';
  let column = [...row.cells].slice(0, cell.cellIndex).reduce((sum, other) => sum + other.colSpan, 0);
  const header = [...head.cells].find(other => (column -= other.colSpan) < 0);
  // The name of a header's own check box, such as "Select all", is not its column's.
  return header && !header.querySelector('[type=checkbox],[role=checkbox]') ? wordsIn(header) : '';
}

// A closed list shows its own value, which is no caption of its neighbour.
const CLOSED_LIST = ':is(button,[role=button])[aria-expanded=false]';
function showsOnlyValue(node, field) {
  const list = !TOGGLES.includes(ariaRole(field)) && (node.closest(CLOSED_LIST) || node.querySelector(CLOSED_LIST)), words = list && tidy(wordsIn(node));
  return Boolean(words) && !contains(list, field) && tidy(wordsIn(list)).includes(words);
}

// The nearest words on one side of a field, stopping at another field.
function wordsBeside(field, side) {
  let node = field;
  for (let level = 0; level < 5 && node && node !== document.body; level++, node = parentOf(node)) {
    for (let sibling = node[side]; sibling; sibling = sibling[side]) {
      if (sibling.nodeType === Node.ELEMENT_NODE) {
        if (sibling.matches(`script,style,${PRESSABLE},[role=toolbar],[class*=toolbar]`) || !isRendered(sibling)) continue;
        if ([sibling, ...sibling.querySelectorAll(FIELDS)].some(other => other.matches(FIELDS) && isSeen(other))) return '';
        if (sibling.matches(UNREAD)) continue;
        if ((sibling.control && sibling.control !== field && isSeen(sibling.control)) || showsOnlyValue(sibling, field)) return '';
      }
      const words = tidy(wordsIn(sibling));
      if (/[\p{L}\p{N}]/u.test(words)) return words.length <= 120 ? words : '';
    }
    if (node.localName === 'tr') break;
  }
  return '';
}

// For forms laid out by position: the text that ends nearest to the field's left, or just above it.
function wordsByPosition(field) {
  const box = field.getBoundingClientRect();
  const points = [10, 30, 60, 100, 150, 220].map(gap => [box.left - gap, box.top + box.height / 2]);
  points.push(...[8, 16, 26].map(gap => [box.left + 8, box.top - gap]));
  for (const [x, y] of points) {
    const hit = elementAt(x, y);
    if (!hit || hit.matches(CONTROLS) || hit.querySelector(CONTROLS) || hit.closest('label')?.control || showsOnlyValue(hit, field)) continue;
    const words = tidy(wordsIn(hit));
    if (words && words.length <= 60) return words;
  }
  return '';
}

function nearbyWords(field) {
  const toggle = TOGGLES.includes(ariaRole(field)), cell = field.closest('td,th');
  const beside = (toggle && wordsBeside(field, 'nextSibling')) || wordsBeside(field, 'previousSibling');
  const found = [beside, cell ? columnHeader(cell) : ''];
  // A row of labels above a row of fields has no order in the markup to go by.
  const placed = !cell && !toggle && parentOf(field)?.querySelectorAll(FIELDS).length > 1;
  return (placed || !beside) && isRendered(field) && !cell ? [wordsByPosition(field) || beside] : found;
}

function iconName(element) {
  const icon = element.querySelector('[data-icon]') || element.querySelector(`${ICON_FONT},svg,i,[class*=icon]`) || element.querySelector('span[class]:empty') || element;
  if (icon.matches(ICON_FONT)) return icon.textContent.replaceAll('_', ' ');
  const stated = icon.dataset?.icon?.replaceAll('_', '-') || icon.dataset?.testid?.match(/^(\w+)Icon$/)?.[1].replace(/\B[A-Z]/g, '-$&').toLowerCase();
  const hints = `${stated ? 'icon-' + stated : ''} ${icon.getAttribute('class')} ${icon.querySelector('use')?.getAttribute('href')} ${icon.localName === 'span' ? element.getAttribute('class') : ''}`;
  return hints.match(/\b(?:fa|bi|pi|icon|glyphicon|mdi|lucide|octicon)-(?!solid|regular|fw|lg|sm|only|btn|button|tabler)([a-z-]+)/)?.[1].replaceAll('-', ' ') || '';
}

// Some kits keep a tooltip's key in the attribute where others keep its words.
const GENERATED_ID = /^(?=.*[a-z\d][A-Z\d].*[a-z][A-Z\d])[\w-]{16,}$/;

// Its names, the best first.
function namesOf(element) {
  const attribute = name => element.getAttribute(name), labelledBy = textOfIds(element, 'aria-labelledby');
  const ariaNames = [labelledBy.join(' '), labelledBy.length ? labelsOfIds(element) : '', attribute('aria-label')];
  let names;
  if (element.matches(`${FIELDS},${CODE_EDITORS},fieldset`)) {
    const byId = element.id && !element.labels ? element.getRootNode().querySelectorAll(`label[for="${CSS.escape(element.id)}"]`) : [];
    const labels = [...element.labels || byId, element.querySelector(':scope > legend')].filter(Boolean);
    const own = element.localName !== 'input' && TOGGLES.includes(ariaRole(element)) ? tidy(wordsIn(element, `${ICON_FONT},[aria-hidden=true]`)) || tidy(wordsIn(element)) : '';
    const plain = label => wordsIn(label, `${ICON_FONT},${FIELDS},button,small,[class*=select2],[class*=help],[class*=hint],[class*=error],[aria-hidden=true]`);
    const host = element.getRootNode().host;
    names = [...labels.map(plain), ...ariaNames, labelledBy[0], ...labels.map(label => wordsIn(label)), labels.length > 1 ? labels.map(plain).join(' ') : '', own, host?.getAttribute('label')];
    const hints = [attribute('placeholder'), attribute('aria-placeholder'), attribute('data-placeholder'), attribute('title')];
    names.push(...labels.length || own || tidy(attribute('aria-label')) || (labelledBy.length && !element.contains(document.getElementById(attribute('aria-labelledby')))) ? hints : [...hints.slice(0, 3), ...nearbyWords(element), hints[3]]);
    if (element.matches('button,div,span') && !element.isContentEditable && element.matches('[role=combobox],[aria-haspopup]')) names.push(wordsIn(element));
  } else {
    const shown = element.localName === 'input' ? element.value || element.alt || {submit: 'Submit', reset: 'Reset'}[element.type] || '' : wordsIn(element);
    const bare = element.childElementCount ? wordsIn(element, `${ICON_FONT},[aria-hidden=true],svg,img,kbd,[class*=badge],[class*=count],.sr-only,.visually-hidden`) : '';
    const last = element.lastElementChild, count = last && tidy(last.textContent), isPill = /^\d+k?\+?$/.test(count) && parseFloat(styleOf(last).borderRadius) > 0;
    const uncounted = isPill && tidy(shown).endsWith(count) ? tidy(shown).slice(0, -count.length) : '';
    names = [.../[\p{L}\p{N}]/u.test(shown) ? [shown, ...ariaNames] : [...ariaNames, shown], bare, uncounted, attribute('alt'), attribute('title'), attribute('data-tooltip')?.replace(GENERATED_ID, '')];
    if (!names.some(name => /[\p{L}\p{N}]/u.test(name || ''))) names.push(element.querySelector('[aria-label]')?.ariaLabel, iconName(element));
    // A tooltip may end with the element's access key, as in "Edit [e]".
    const key = attribute('accesskey');
    if (key) names = names.flatMap(name => [tidy(name).toLowerCase().endsWith(` [${key.toLowerCase()}]`) && tidy(name).slice(0, -key.length - 3), name].filter(Boolean).reverse());
    if (element.matches('button[id],label button')) names.push(...[...element.labels].map(label => wordsIn(label, LABEL_EXTRAS)));
  }
  return [...new Set(names.map(name => tidy(name).slice(0, 200)).filter(Boolean))];
}
