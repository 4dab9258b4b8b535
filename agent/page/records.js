// Whether the dialog that a row has opened is about that row.

// The row that was last clicked in, as it was then. A choice in its menu does not count as another click.
let opener = null;
listen.call(window, 'click', event => {
  const [target] = event.composedPath();
  if (target.nodeType !== Node.ELEMENT_NODE || closest(target, POPUPS)) return;
  const row = !closest(target, DIALOGS) && closest(target, isRecord);
  opener = row && {list: row.parentNode, key: recordKey(row), cells: cellsOf(row)};
}, true);

const cellsOf = row => childrenOf(row).map(cell => tidy(wordsIn(cell, PRESSABLE)));

// One plain word, such as "Admin", may be in a sentence by chance. Not so in the question, or with more of its row.
function namesRow(said, row) {
  const key = recordKey(row);
  if (key.length < 4 || (row.cells && !row.querySelector('td')) || !fold(said).includes(fold(key)) || !holdsWhole(said, key)) return false;
  // A question's first word is its verb.
  const questions = said.match(/[^.!?\n]*\?/g)?.map(each => each.trim().replace(/^\S+/, '')).join(' ') ?? '';
  const isOwn = cell => cell.length > 2 && cell !== key && !opener.cells.includes(cell);
  return /[\d@ ]/.test(key) || (questions.includes(key) && holdsWhole(questions, key)) || cellsOf(row).some(cell => isOwn(cell) && holdsWhole(said, cell));
}

const hasOpener = () => opener?.key && opener.list.isConnected;

// The key of that row, and of the one other row that the dialog names in its place. A list to choose from names none.
function mistakenRecord() {
  const dialog = hasOpener() && all(DIALOGS).findLast(isSeen);
  if (!dialog) return null;
  const shown = [dialog.innerText, ...findIn(dialog, 'input,textarea').map(field => field.value)].join(' ');
  return mistakeIn(wordsIn(dialog, `${CONTROLS},${POPUPS},${ROWS},label`), shown);
}

// A native dialog blocks the page, so its question is checked here, before it opens.
let declined = null, checksConfirm = false, hasOwnConfirm = false;
function checkConfirms(isOn) {
  [declined, checksConfirm] = [null, isOn];
  if (!isOn || hasOwnConfirm) return;
  hasOwnConfirm = true;
  window.confirm = new Proxy(window.confirm, {apply(ask, self, args) {
    const mistake = checksConfirm && hasOpener() && mistakeIn(String(args[0]), String(args[0]));
    declined ||= mistake || null;
    return !mistake && Reflect.apply(ask, self, args);
  }});
}

function mistakeIn(said, shown) {
  if (holdsWhole(shown, opener.key)) return null;
  const others = childrenOf(opener.list).slice(0, 300).filter(row => namesRow(said, row));
  if (others.length !== 1) return null;
  const namesOwn = opener.cells.some(cell => cell.length > 2 && holdsWhole(shown, cell) && !holdsWhole(wordsIn(others[0]), cell));
  return namesOwn ? null : [opener.key, recordKey(others[0])];
}
