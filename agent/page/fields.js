// Reading and setting fields, and tracking what was typed until it is submitted.

// The inputs of one character each that the field is the first of.
function codeBoxes(field) {
  const isBox = input => input.localName === 'input' && ariaRole(input) !== 'slider' && TYPED.includes(ariaRole(input)) && (input.maxLength === 1 || input.offsetWidth < 72);
  for (const box of isBox(field) ? [...lineage(field)].slice(1, 5) : []) {
    const boxes = findIn(box, INPUTS).filter(isSeen);
    if (boxes.length < 2) continue;
    const areAlike = boxes.every(each => isBox(each) && (each === boxes[0] || (each.offsetWidth === field.offsetWidth && each.maxLength === boxes.at(-1).maxLength)));
    return areAlike && boxes.length > 2 && spellOneValue(boxes) ? boxes : [];
  }
  return [];
}

// Narrow fields are also a column of quantities, or a width, a height and a depth.
function spellOneValue(boxes) {
  const {top} = boxes[0].getBoundingClientRect(), rest = boxes.slice(1), row = box => closest(box, ROWS);
  if (rest.some(box => row(box) !== row(boxes[0]))) return false;
  if (boxes.at(-1).maxLength === 1) return true;
  const isInLine = box => Math.abs(box.getBoundingClientRect().top - top) < 4 && closest(box, DATA_CELLS) === closest(boxes[0], DATA_CELLS);
  const labels = new Set(rest.map(box => (box.ariaLabel || box.placeholder).replace(/\d+/g, '')));
  return boxes.length > 3 && labels.size === 1 && rest.every(box => isInLine(box) && ![...box.labels].some(label => isSeen(label) && !contains(label, boxes[0])));
}

// A field into which a whole code or date was entered is read together with its other parts.
const readsWhole = new WeakMap();
const boxesOf = ({ref}) => deref(ref) ? codeBoxes(deref(ref)).map(refOf) : [];

// Where the keys go: the field itself, or the editable part of the widget that stands for it.
function editorOf(field) {
  const surface = surfaceOf(field) || field;
  if ((field.localName === 'input' || field.isContentEditable) && field.checkVisibility() && contains(surface, field)) return field;
  if (surface.matches(`input,textarea,${CODE_EDITORS}`) || surface.isContentEditable) return surface;
  const inner = [surface, ...surface.querySelectorAll(`${CODE_EDITORS},[contenteditable]:not([contenteditable=false]),iframe,input,textarea`)]
    .find(node => node !== surface ? isRendered(node) : node.localName === 'iframe');
  if (inner?.localName !== 'iframe') return inner || surface;
  return inner.contentDocument?.querySelector('[contenteditable]:not([contenteditable=false])') || inner.contentDocument?.body || inner;
}
const codeEditor = editor => editor.CodeMirror || editor.env?.editor || window.monaco?.editor.getEditors?.().find(e => e.getDomNode() === editor);

// A code editor with no API is read from the lines that it draws.
const drawnLines = editor => [...editor.querySelectorAll('.view-line,.ace_line')].sort((a, b) => a.offsetTop - b.offsetTop).map(line => line.textContent.replaceAll('\u00a0', ' ')).join('\n');
const keyboardOf = editor => editor.matches(CODE_EDITORS) && editor.querySelector('.native-edit-context,textarea:not([readonly])') || editor;

// Typed text would be indented, and its brackets closed.
function paste({value}) {
  const clipboardData = new DataTransfer();
  clipboardData.setData('text/plain', value);
  focused().dispatchEvent(new ClipboardEvent('paste', {clipboardData, bubbles: true, cancelable: true}));
  return nextFrames();
}

function valueOf(field) {
  const checked = checkedState(field);
  if (checked !== null) return checked ? 'on' : '';
  if (field.localName === 'select') return [...field.selectedOptions].filter(option => option.value).map(option => tidy(option.label)).join('\n');
  if (field.matches('input[type=file]')) return [...field.files].map(file => file.name).join('\n');
  if (readsWhole.has(field)) return readsWhole.get(field)();
  const choices = choicesIn(field);
  if (choices.length) return chosenAmong(choices).map(choice => namesOf(choice)[0]).join('\n');
  if (ariaRole(field) === 'listbox') return [...field.querySelectorAll('[aria-selected=true]')].map(option => tidy(wordsIn(option))).join('\n');
  if (field._flatpickr) return field.value;
  if (ariaRole(field) === 'slider' && field.localName !== 'input') return field.ariaValueNow ?? '';
  const editor = editorOf(field);
  if (codeEditor(editor)) return codeEditor(editor).getValue();
  if (editor.matches('input,textarea')) return editor.value;
  if (editor.matches(CODE_EDITORS)) return drawnLines(editor);
  return editor.ariaValueNow ?? (editor.innerText || '').replace(/[\u200b\ufeff]/g, '').replace(/\n+$/, '');
}

const fire = (field, ...types) => types.forEach(type => field.dispatchEvent(new Event(type, {bubbles: true, composed: true})));

// Puts the caret in the field with its text selected. False when something else took the focus.
function takeFocus({ref}) {
  const editor = deref(ref) && editorOf(deref(ref));
  if (!editor) return false;
  (codeEditor(editor) || keyboardOf(editor)).focus();
  if (editor.matches(CODE_EDITORS)) return true;
  if (editor.select) editor.select(); else editor.ownerDocument.getSelection().selectAllChildren(editor);
  return editor.ownerDocument !== document || contains(editor, focused());
}

// Sets a value in one turn of the page's event loop, so that nothing can steal the focus halfway.
// Any answer but "done" says what kind of widget it is, or why it takes no value.
function setValue({ref, value, asText}) {
  const field = deref(ref);
  if (!field) return 'gone';
  const editor = editorOf(field);
  if (codeEditor(editor)) { codeEditor(editor).focus(); codeEditor(editor).setValue(value); return 'done'; }
  const isDate = LOOKS_LIKE_DATE.test(value) && !asText, parts = isDate ? segmentsOf(field) : [], boxes = value.length > 1 ? codeBoxes(field) : [];
  if (parts.length) return readsWhole.set(field, () => segmentsValue(parts)), 'segments';
  if (boxes[0] === field && (field.maxLength === 1 || value.replace(/[\s-]/g, '').length === boxes.length)) return readsWhole.set(field, () => boxes.map(box => box.value).join('')), 'boxes';
  readsWhole.delete(field);
  if (ariaRole(field) === 'slider' && field.localName !== 'input') return 'slider';
  if (!editor.matches('input,textarea')) return editor.isContentEditable ? 'keys' : editor.matches(CODE_EDITORS) ? 'paste' : 'closed';
  // This picker locks its box against typing, and checks a date given this way as it does a click on a day.
  const picker = field._flatpickr || editor.previousElementSibling?._flatpickr;
  if (picker && editor.readOnly && picker.config.clickOpens) { picker.setDate(value, true); return 'done'; }
  if (isDate && editor.localName === 'input' && (editor.type === 'text' || (editor.type === 'date' && !/^\s*\d{4}-/.test(value)))) return 'date';
  if (editor.readOnly) return 'readonly';
  if (!takeFocus({ref})) return 'gone';
  if (/^(date|time|month|week|datetime-local|color|range)$/.test(editor.type)) {
    Object.getOwnPropertyDescriptor(HTMLInputElement.prototype, 'value').set.call(editor, value.trim());
    fire(editor, 'input', 'change');
  } else if (value || editor.value) {
    document.execCommand(value ? 'insertText' : 'delete', false, value);
  }
  return 'done';
}

// The field that a click on a cell or a text has opened.
function openedEditor() {
  const editor = [focused(), ...all(INPUTS)].find(node => node?.matches(INPUTS) && FITS.fill(node) && isFresh(node));
  return editor ? describe(editor) : null;
}

// What stays of a text that is edited in place, when the text itself is drawn anew.
const placeOf = ({ref}) => deref(ref) && refOf(closest(deref(ref), DATA_CELLS) || [...lineage(deref(ref))].slice(1, 4).findLast(node => node.textContent.length < deref(ref).textContent.length + 80) || parentOf(deref(ref)));
const textIn = ({ref}) => deref(ref) && shownText(deref(ref)).split('\n').map(tidy);

const held = new Map();

// A page that redraws its form replaces the field. The replacement is the one with the same id, or the same name in the same record.
function current(entry) {
  if (entry.field.isConnected) return entry.field;
  const twins = all(entry.field.localName).filter(other => other.type === entry.field.type && other.getAttribute('name') === entry.field.getAttribute('name') &&
    namesOf(other)[0] === entry.name && recordOf(other) === entry.record && sectionOf(other) === entry.section);
  return twins.length === 1 ? (entry.field = twins[0]) : null;
}

function hold({ref, key}) {
  const field = deref(ref);
  const editor = editorOf(field);
  held.set(key, {field, reading: valueOf(field), name: namesOf(field)[0], record: recordOf(field), section: sectionOf(field), action: activity.action, at: now(),
    echoes: echoesOf(field, valueOf(field)), rich: Boolean(editor.isContentEditable || codeEditor(editor))});
}

// How many texts beside the field repeat `value`.
function echoesOf(field, value) {
  if (!value || editorOf(field).localName !== 'input') return 0;
  const isEcho = text => fold(text).replace(/^[<\s]+|[\s×✕✖,;>]+$/g, '') === fold(value);
  const isSuggestion = node => closest(node, other => !contains(other, field) && (other.matches(POPUPS) || isFloating(other)));
  return shownTexts(faceOf(field), node => !isSuggestion(node)).filter(isEcho).length;
}

// A field for recipients or tags empties itself, and shows its value beside it as a chip. What was there while it still held the value is a preview.
const heldValue = ({field, reading, echoes}) => valueOf(field) || (echoesOf(field, reading) > echoes ? reading : valueOf(field));
listen.call(window, 'focusin', ({relatedTarget}) => {
  for (const entry of held.values()) if (entry.field === relatedTarget && valueOf(entry.field)) entry.echoes = echoesOf(entry.field, entry.reading);
}, true);

// Each held field's value now: null for one that left the page, and no entry for one that this document never had.
function readHeld({keys}) {
  for (const key of held.keys()) if (!keys.includes(key)) held.delete(key);
  return Object.fromEntries([...held].map(([key, entry]) => [key, current(entry) && (entry.reading = heldValue(entry))]));
}
const heldMoved = () => [...held.values()].some(entry => current(entry) && heldValue(entry) !== entry.reading);

// What the page's forms hold, as [field, hash of its value, whether it was changed], to compare before sending again.
const formValues = () => all('input:not([type=hidden],[type=submit],[type=button],[type=search]),select,textarea').slice(0, 300)
  .filter(field => (field.name || field.id) && (field.matches('[type=checkbox],[type=radio]') ? field.checked : field.value))
  .map(field => [`${field.name || namesOf(field)[0]}${field.type === 'checkbox' ? field.value : ''}`, hash(field.type === 'password' ? '' : field.value),
    field.options ? [...field.selectedOptions].some(option => option.index && !option.defaultSelected) : field.value !== field.defaultValue || field.checked !== field.defaultChecked]);

// Milliseconds for which a page may still be copying typed text to where its form reads it.
function copyLag() {
  if (!held.size) return 0;
  const entries = [...held.values()], rich = entries.filter(entry => entry.rich && entry.field.isConnected);
  const typing = new Set(entries.map(entry => entry.action)), limit = rich.length ? 3000 : 1000;
  const waits = [...timers.values()].filter(t => !t.background && typing.has(t.action) && t.delay <= limit).map(t => Math.max(1, t.due - now()));
  const uncopied = rich.some(({field, reading, at}) => {
    const stores = [...(field.closest('form') || parentOf(field)).querySelectorAll('input[type=hidden],textarea')].filter(store => !isSeen(store) && !/csrf|token/i.test(store.name));
    const sample = (reading.match(/[a-z0-9]+/gi) || ['']).at(-1);
    return stores.length && !stores.some(store => store.value.includes(sample)) && [...timers.values()].some(t => t.repeats && t.delay <= 3000 && now() - at < t.delay + 200);
  });
  return Math.round(Math.max(0, ...waits, uncopied ? 100 : 0, hasCodeDue() ? 20 : 0));
}
