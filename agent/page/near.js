// Names that a person reads as the words, though more is written there. Each kind of addition is known by its form.

const SHORTCUT = /\s+\(?((ctrl|control|strg|alt|option|shift|cmd|meta)(\/\S{1,7})?\s*\+\s*)+[^\s)]{1,9}\)?$|\s*[⌘⌃⌥⇧][⌘⌃⌥⇧\s+]*\S{0,6}$/;
// A longer bare number, or one after the words, may be a record's.
const COUNT = /^([({[]\s*\d+\+?\s*[)}\]]|\d{1,3}\+?[.)]?)\s+|\s*[({[]\s*\d+\+?\s*[)}\]]$/g;
// What parts a field from the one before it on its line.
const SEPARATOR = /^[-–—|·]\s/;
const VALUE = /:\s.*$/;
const HINT = /\s*[([].*[)\]]$/;
const LABEL_EXTRAS = `${ICON_FONT},${FIELDS},${PRESSABLE},small,[aria-hidden=true]`;

// The words that a near match has beyond the wanted ones. Python may still forbid it for their meaning.
const addedWords = new WeakMap();

// What is added to the wanted words in this name, or null if it is another name.
function additionTo(wanted, name, {isField, row}) {
  const plain = normal(fold(name).replace(SHORTCUT, '').replace(COUNT, '').replace(isField ? SEPARATOR : '', '')), outOfRow = row && withoutRow(plain, row);
  if (plain === wanted || outOfRow === wanted) return '';
  const head = [plain.replace(VALUE, ''), isField && plain.replace(HINT, ''), isField && normal(plain.replace(VALUE, '')).replace(HINT, '')].find(each => each && normal(each) === wanted);
  return head ? plain.slice(head.length) : null;
}

function withoutRow(name, row) {
  if (!holdsWhole(name, row)) return null;
  return normal(name.replace(fold(row), ' ').replace(/["'„«»()]|\s[-–—,:]\s|[,:]\s*$/g, ' ')).replace(/\s(for|of|on|to|from)$/, '');
}

// A label's lines, and the label without its links and small print.
function labelParts(field) {
  const labels = [...field.labels || [], ...elementsOfIds(field, 'aria-labelledby')];
  return labels.flatMap(label => [wordsIn(label, LABEL_EXTRAS), (label.innerText || '').trim().split('\n')[0]]);
}

// All the words between a field and its neighbour on the line, as in "( ) resolve as [fixed]".
function phraseBeside(field) {
  const side = TOGGLES.includes(ariaRole(field)) ? 'nextSibling' : 'previousSibling', parts = [];
  for (let node = field[side]; node; node = node[side]) {
    if (node.nodeType === Node.ELEMENT_NODE && (node.matches(`br,${CONTROLS}`) || !styleOf(node).display.startsWith('inline'))) break;
    parts.push(wordsIn(node));
  }
  return tidy((side === 'nextSibling' ? parts : parts.reverse()).join(' '));
}

// What a person types for an icon, by the names that icon sets give it.
const ICON_SIGNS = [
  [/^(plus|add)( (circle|square|lg))?$/, ['+', 'plus', 'add']], [/^(minus|dash)( (circle|square|lg))?$/, ['-', '−', 'minus']],
  [/^(x|xmark|times|close|cross)( (circle|lg|\d))?$/, ['×', '✕', 'x', 'close']], [/^print(er)?$/, ['print', 'printer', '🖨', '🖨️']],
  [/^(pen|pencil|edit|square pen)$/, ['edit', 'pencil', '✎', '✏️']], [/^(trash|trash \d|trash can|delete)$/, ['trash', 'bin', '🗑', '🗑️']],
  [/^(more|ellipsis|dots|three dots|kebab|actions|overflow)\b/, ['...', '⋮', '⋯', 'more']], [/^(cog|gear|settings?)$/, ['gear', 'cog', 'settings', '⚙', '⚙️']],
  [/^(chevron|angle) right$/, ['>', '›']], [/^(chevron|angle) left$/, ['<', '‹']],
];
const signsOf = icon => ICON_SIGNS.find(([names]) => names.test(icon))?.[1] || [];
const areOneSign = (one, other) => ICON_SIGNS.some(([, signs]) => signs.includes(one) && signs.includes(other) && !/\p{L}{2}/u.test(other));

// A word stands for an icon only where the control has no name that says what it does: a × may close, or delete.
function isIconFor(control, wanted) {
  const icons = `${ICON_FONT},svg,i,[class*=icon]`, isSign = !/\p{L}{2}/u.test(wanted);
  if (control.textContent.length > 60) return false;
  if (!(control.matches(icons) || control.querySelector(icons) || iconName(control))) {
    // A style may draw the icon, and leave only the control's name to go by.
    return isSign && (areOneSign(wanted, visibleText(control)) || (signsOf(fold(namesOf(control)[0])).includes(wanted) && isSeen(control) && !showsWords(control)));
  }
  const name = fold(iconName(control)), icon = name.replace(/ (outlined?|filled?|rounded|icon)$/, '');
  if (icon === wanted || signsOf(icon).includes(wanted)) {
    return !showsWords(control) && (isSign || icon === wanted || namesOf(control).every(each => fold(each) === name || holdsWhole(each, wanted)));
  }
  return isSign && !signsOf(icon).length && isSeen(control) && !showsWords(control) && signsOf(drawnSign(control)).includes(wanted);
}

// A pager's arrow shows no name, so a task can only describe it: "Next page" for "Go to next page".
function arrowsNamed(words) {
  const endings = [` ${normal(words)}`, ` ${normal(words)} page`];
  return all(PRESSABLE).filter(control => namesOf(control).some(name => endings.some(ending => ` ${normal(name)}`.endsWith(ending))) && !showsWords(control));
}

// Words for screen readers are shrunk, or pushed out of the control's box.
function showsWords(control) {
  const {left, right} = control.getBoundingClientRect(), isInside = box => box.width > 2 && box.left + 2 < right && box.right - 2 > left;
  return [control, ...findIn(control, '*')].some(node => textNodes(node).some(text => /[\p{L}\p{N}]/u.test(text.data)) && !node.matches(ICON_FONT) && isSeen(node) && isInside(textBox(node)));
}

// A name with the words that a stylesheet puts before and after it.
function generatedName(control) {
  const [before, after] = ['::before', '::after'].map(part => getComputedStyle(control, part).content.match(/^"(.*\p{L}.*)"$/u)?.[1] || '');
  return before || after ? `${before}${wordsIn(control)}${after}` : '';
}

// An empty editor's placeholder is drawn by a style, on its first line.
const drawnPlaceholders = field => field.isContentEditable && !tidy(field.textContent) ? [field, ...findIn(field, '*').slice(0, 4)].map(generatedName) : [];

// All that a list without a name has on the screen.
const listsShowing = words => all('select:not([multiple])').filter(list => isNameless(list) && normal(list.selectedOptions[0]?.label) === normal(words));

// Learned by hovering.
const tooltips = new WeakMap();

// The whole of a text that the layout cuts short, where the task gives it as it is shown.
const isCutTo = (element, words) => /\.\.\.$/.test(fold(words)) && fold(wordsIn(element)).startsWith(fold(words).slice(0, -3).trim()) &&
  [element, element.parentElement, ...childrenOf(element)].some(node => node && styleOf(node).textOverflow === 'ellipsis' && node.scrollWidth > node.clientWidth);

// The task gives as much of a placeholder as its field has room for.
function isPlaceholderCutTo(field, words) {
  if (field.localName !== 'input' || !fold(field.placeholder).startsWith(normal(words)) || !isSeen(field)) return false;
  const pen = new OffscreenCanvas(1, 1).getContext('2d'), {font, paddingLeft, paddingRight} = styleOf(field);
  pen.font = font;
  const room = field.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight);
  return pen.measureText(field.placeholder).width > room && pen.measureText(words).width > room - 48;
}

function nearlyNamed(elements, {text, label, within}) {
  const words = text || label, wanted = normal(words), probe = longestWord(wanted);
  return elements.filter(element => {
    if (elements.length < 500 && normal(generatedName(element)) === wanted) return addedWords.set(element, '');
    if (probe && lacksWord(element, probe)) return false;
    const isField = element.matches(`${FIELDS},fieldset`);
    if (!isField && (isIconFor(element, wanted) || isCutTo(element, words))) return addedWords.set(element, '');
    if (isField && isPlaceholderCutTo(element, words)) return addedWords.set(element, fold(element.placeholder).slice(wanted.length));
    const names = [...namesOf(element), tooltips.get(element), ...isField ? [...labelParts(element), phraseBeside(element), ...drawnPlaceholders(element)] : []].filter(name => name && fold(name).includes(probe));
    const row = names.length && (within || recordOf(element));
    const added = names.map(name => additionTo(wanted, name, {isField, row})).filter(each => each !== null).sort((a, b) => a.length - b.length)[0];
    return added !== undefined && addedWords.set(element, added);
  });
}
