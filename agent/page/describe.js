// Describes an element: its attributes, its row, its section and the layer it lies on.

const ROWS = 'tr,[role=row],li,[role=listitem],article';
const TABLES = 'table,[role=table],[role=grid],[role=treegrid]';
const SECTIONS = 'section,fieldset,dialog,details,form,[role=dialog],[role=region],[role=group],[role=tabpanel]';
const DIALOGS = 'dialog[open],[role=dialog],[role=alertdialog],[aria-modal=true]';
const NAVIGATION = 'nav,aside,footer,body > header,[role=navigation],[role=banner],[role=contentinfo],[role=menubar]';

const shapeOf = element => `${element.localName}.${element.classList[0] || ''}`;
const areaShare = element => {
  const box = element.getBoundingClientRect();
  const across = Math.min(box.right, innerWidth) - Math.max(box.left, 0), down = Math.min(box.bottom, innerHeight) - Math.max(box.top, 0);
  return Math.max(0, across) * Math.max(0, down) / (innerWidth * innerHeight || 1);
};

const isTitleRow = node => node.localName === 'tr' && node.cells.length === 1 && node.cells[0].colSpan > 1 && !node.querySelector(CONTROLS);

// A row, or one of several similar blocks that hold the same controls: a card.
function isRecord(element) {
  if (isTitleRow(element)) return false;
  if (element.matches(ROWS)) return !element.closest('nav,[role=menu],[role=tablist],[role=menubar]');
  if (element.childElementCount < 1 || element.matches(`td,th,label,body,${CONTROLS}`)) return false;
  const action = node => tidy([...node.querySelectorAll(PRESSABLE)].at(-1)?.textContent).replace(/\d+/g, '');
  const twins = [element.previousElementSibling, element.nextElementSibling].filter(other => other && shapeOf(other) === shapeOf(element));
  const isMarked = element.hasAttribute('data-id') || [...element.classList].some(name => /(^|-)card$/.test(name));
  if (isMarked && !element.querySelector('form,table')) return true;
  return twins.length > 0 && Boolean(action(element)) && twins.some(twin => action(twin) === action(element)) && Boolean(tidy(wordsIn(element, PRESSABLE)));
}

// The text that identifies a row: its heading, or its first meaningful cell.
function recordKey(record) {
  const heading = record.querySelector(HEADINGS);
  if (heading) return tidy(wordsIn(heading));
  // Text beside a field in its cell belongs to the widget, and changes as the row is filled in.
  const edits = node => node.matches('td,th,[role$=cell]') && node.querySelector('select,textarea,input:not([type=hidden],[type=checkbox],[type=radio],[type=submit],[type=button])');
  const tools = `button,[role=button],[class*=delete],[class*=remove],${UNREAD}`;
  const parts = [...record.childNodes].filter(n => !(n.matches && (n.matches(tools) || edits(n)))).map(n => tidy(wordsIn(n, `${ICON_FONT},input,${tools}`))).filter(Boolean);
  return (parts.find(part => /\p{L}|\d{3}/u.test(part)) || parts[0] || '').slice(0, 80);
}

function recordOf(element) {
  const record = closest(parentOf(element), isRecord);
  // A list item that is only this control is a menu entry, and a row that is only a label and its field is a form line.
  if (!record) return '';
  const key = recordKey(record);
  return normal(key) === normal(namesOf(element)[0]) && record.matches('li') ? '' : key;
}

// The full text of each element's row, without its buttons.
const recordWords = ({refs}) => refs.map(ref => {
  const record = deref(ref) && closest(parentOf(deref(ref)), isRecord);
  return record ? tidy(wordsIn(record, `${ICON_FONT},button,[role=button],select`)) : '';
});

function sectionOf(element) {
  for (const node of lineage(element)) {
    if (node === document.body) break;
    if (node !== element && node.matches(`${SECTIONS},${DIALOGS}`) && node.ariaLabel) return tidy(node.ariaLabel);
    let sibling = node;
    for (let n = 0; n < 12 && (sibling = sibling.previousElementSibling); n++) {
      const heading = sibling.matches(HEADINGS) ? sibling : sibling.matches('header,[class*=head],[class*=title]') && sibling.querySelector(HEADINGS);
      if (heading) return tidy(wordsIn(heading)).slice(0, 80);
    }
  }
  return '';
}

// A modal's backdrop, whether or not it is marked up as one.
function backdrop() {
  for (const [x, y] of [[0.5, 0.5], [0.02, 0.5], [0.98, 0.9]]) {
    const hit = elementAt(innerWidth * x, innerHeight * y);
    if (hit?.matches('dialog:modal')) return hit;
    const sheet = hit && closest(hit, node => node !== document.body && node !== document.documentElement &&
      /fixed|absolute/.test(styleOf(node).position) && areaShare(node) > 0.85);
    if (!sheet) continue;
    const beneath = all(CONTROLS).filter(control => !contains(sheet, control)).slice(0, 300).some(isRendered);
    if (beneath && !sheet.querySelector('main,nav') || /^rgba.*0\.\d+\)$/.test(styleOf(sheet).backgroundColor)) return sheet;
  }
  return null;
}

function isOnTop(element) {
  const box = element.getBoundingClientRect();
  return contains(element, elementAt(box.left + box.width / 2, box.top + box.height / 2));
}

function inModal(element, sheet) {
  if (sheet) return contains(sheet, element) || isOnTop(element) || Boolean(closest(element, node => node.matches(DIALOGS) && isOnTop(node)));
  return Boolean(closest(element, 'dialog:modal,[aria-modal=true],[role=alertdialog],[role=dialog]'));
}

function isEnabled(element) {
  if (element.matches(':disabled') || closest(element, '[aria-disabled=true]')) return false;
  return !(element.matches(`${PRESSABLE},a,span`) && [element, element.parentElement].some(node => node?.classList.contains('disabled')));
}

function checkedState(element) {
  // A kit may draw its state from `aria-checked` alone. In a form's own field, that may be out of date.
  if (element.matches('input[type=checkbox],input[type=radio]')) return element.checked || (element.ariaChecked === 'true' && !(element.defaultChecked || element.name || element.form));
  const state = element.ariaChecked ?? element.ariaPressed;
  return state === null ? null : state === 'true';
}

function expandedState(element) {
  if (element.localName === 'summary') return element.parentElement.open;
  if (element.getAttribute('role') === 'tab') return element.ariaSelected === 'true' || element.classList.contains('active');
  if (element.ariaExpanded !== null) return element.ariaExpanded === 'true';
  const toggles = '[aria-haspopup]:not([aria-haspopup=false]),[popovertarget],[data-toggle],[data-bs-toggle],.dropdown-toggle';
  return element.matches(toggles) && !element.matches('[data-toggle=tooltip],[data-bs-toggle=tooltip]') ? element.classList.contains('active') : null;
}

// The box that is drawn around a transparent field, and takes its clicks.
function drawnBox(field) {
  const takesClicks = box => field.autocomplete === 'one-time-code' || ownHandlers(box) || /pointer|text/.test(styleOf(box).cursor);
  const box = field.checkVisibility() && [...lineage(field)].slice(1, 5).find(each => takesClicks(each) && each.offsetWidth > 12 && each.offsetHeight < 120 && isSeen(each));
  return box && !box.matches(`${ROWS},td,form`) ? box : null;
}

// A scripted widget that stands for a native field which it hides: select2, an editor, a styled box.
function widgetFor(field) {
  if (!field.matches('input,select,textarea')) return ariaRole(field) === 'spinbutton' ? drawnBox(field) : null;
  if (field.matches('[type=checkbox],[type=radio],[type=file]')) {
    const label = [...field.labels].find(isSeen);
    return (label && contains(label, field) ? label : field.matches('[role=switch]') && !isRendered(field) && drawnBox(field)) || label || (isRendered(field) ? field : drawnBox(field));
  }
  if (field.matches('input:is([role=combobox],[role=listbox],[aria-haspopup],[autocomplete=one-time-code])') && drawnBox(field)) return drawnBox(field);
  const inner = `[contenteditable=true],[contenteditable=""],trix-editor,iframe,[role=combobox],[role=listbox],[aria-haspopup],${CODE_EDITORS}`;
  const family = /select2|chosen|choices|selectize|\bts-|dropdown|select|editor|codemirror|\btox|flatpickr|\bql-/i;
  const parent = field.parentElement;
  const around = [field.nextElementSibling, field.nextElementSibling?.nextElementSibling, field.previousElementSibling, parent?.closest('.choices,.bootstrap-select,.ui.dropdown')];
  return around.find(node => node && !node.matches('label,select,a') && !node.querySelector('label') && !node.matches('[class*=toolbar]') && isSeen(node) &&
    (node.matches(inner) || node.querySelector(inner) || family.test(node.getAttribute('class') || ''))) || null;
}

// The part of the page that a person would click to use the element.
function surfaceOf(element) {
  if (element.localName === 'area') return element;
  if (isSeen(element)) return element;
  return widgetFor(element) || (isRendered(element) ? element : null);
}

const isSubmit = element => Boolean(element.form) && /^(submit|image)$/.test(element.type);
// With its fragment, which may be the whole of an app's route.
function realHref(element) {
  const href = element.matches('a[href],area[href]') ? element.getAttribute('href') : '';
  return /^(#!?$|javascript:|$)/i.test(href) ? '' : absolute(href) + (/#./.test(href) ? element.hash ?? '' : '');
}

function xpathOf(element) {
  const parts = [];
  for (const node of lineage(element)) {
    let index = 1;
    for (let sibling = node; (sibling = sibling.previousElementSibling);) if (sibling.localName === node.localName) index++;
    parts.unshift(`${node.localName}[${index}]`);
  }
  return '/' + parts.join('/');
}

function describe(element, sheet = backdrop()) {
  const attribute = name => element.getAttribute(name) || '';
  const [name = '', ...aliases] = namesOf(element), surface = surfaceOf(element), box = (surface || element).getBoundingClientRect();
  const form = isSubmit(element) ? element.form : null, href = realHref(element), record = recordOf(element), section = sectionOf(element);
  const submits = form ? `${attribute('formmethod') || form.getAttribute('method') || 'get'} ${absolute(attribute('formaction') || form.getAttribute('action') || '')}`.toLowerCase() : '';
  const script = attribute('onclick'), data = JSON.stringify({...element.dataset});
  // An anchor in this page may only be a hook for a script. One in another page leads to that page all the same.
  const place = href.replace(/#(?![/!]).*/, ''), isHook = place !== href && place === absolute(location.href);
  const effect = href ? (isHook || element.matches('[data-method],[data-turbo-method]') || script ? href + script + data : place)
    : form ? `${refOf(form)} ${submits} ${attribute('name')}=${attribute('name') && element.value} ${script} ${record}`
      : script && !/\b(this|event)\b/.test(script) ? script : '';
  const around = closest(parentOf(element), node => node.textContent.length > element.textContent.length + 12 || node === document.body);
  return {
    ref: refOf(element), tag: element.localName, role: roleOf(element), name, aliases, id: attribute('id'), key: attribute('name'),
    type: element.matches('input,button') ? element.type : '', classes: [...element.classList].slice(0, 8),
    testid: attribute('data-testid') || attribute('data-test') || attribute('data-test-id') || attribute('data-cy') || attribute('data-qa'),
    href, submits, effect, xpath: xpathOf(element), record, section,
    neighbours: around ? tidy(wordsIn(around)).slice(0, 240) : '',
    box: [box.left + scrollX, box.top + scrollY, box.width, box.height].map(Math.round),
    visible: Boolean(surface), enabled: isEnabled(element), checked: checkedState(element), expanded: expandedState(element),
    required: element.matches('[required],[aria-required=true]') || /\*\s*:?$/.test(name),
    empty: element.matches(FIELDS) && !valueOf(element),
    in_modal: Boolean(surface) && inModal(surface, sheet), in_nav: Boolean(closest(element, NAVIGATION)),
  };
}

function describeAll(elements) {
  const sheet = backdrop();
  return elements.map(element => describe(element, sheet));
}
