// What a page offers besides its controls, and what its fields hold, for a person who is writing a task.

// A table that only lays the page out has no header, or has tables within it.
function dataTables() {
  const tables = new Set(all(TABLES).filter(table => isRendered(table) && !table.querySelector(TABLES)).map(withItsBody));
  return [...tables].slice(0, 30).flatMap(table => {
    const lines = table.rows ? tableLines(table) : ariaLines(table), texts = line => line.cells.map(cell => tidy(visibleText(cell))).filter(Boolean);
    // Another row of the header may hold a title, or boxes to filter by.
    const head = lines.filter(line => line.isHead).reverse().sort((a, b) => texts(b).length - texts(a).length)[0];
    if (!head?.cells.some(cell => cell.matches('th,thead td,[role=columnheader]'))) return [];
    const columns = texts(head);
    const titles = [table.ariaLabel, ...textOfIds(table, 'aria-labelledby'), table.caption?.textContent, sectionOf(table)].map(tidy).filter(Boolean);
    return [{element: {...describe(table), role: 'table', name: titles[0] || '', aliases: [...titles.slice(1), ...columns]}, columns, rows: lines.filter(line => !line.isHead && line.cells.length > columns.length / 2).length}];
  });
}

function contents() {
  const toned = messageElements().filter(element => !element.matches(FIELDS) && toneOf(element) && /\p{L}{2}/u.test(element.innerText));
  const innermost = toned.filter(outer => !toned.some(inner => inner !== outer && contains(outer, inner))).slice(0, 20);
  return {tables: dataTables(), messages: innermost.map(element => ({...describe(element), role: 'text', name: tidy(element.innerText), aliases: []}))};
}

// For each control: its box in the window, its value, its first options, and the texts of its row.
const fieldFacts = ({refs, most = 100}) => refs.map(ref => {
  const element = deref(ref);
  if (!element) return {};
  const choices = element.localName === 'select' ? [...element.options].map(option => tidy(option.label)) : element.matches(`${FIELDS},fieldset`) ? choicesIn(element).map(choice => namesOf(choice)[0]) : [];
  const record = closest(parentOf(element), isRecord), isField = element.matches(`${FIELDS},fieldset`);
  return {
    box: boxOf({ref}), options: choices.filter(Boolean).slice(0, most),
    value: !isField ? null : element.matches('input') && isPrivateField(element) ? element.value && '•••' : String(valueOf(element) ?? ''),
    cells: record ? childrenOf(record).slice(0, 8).map(cell => tidy(wordsIn(cell, `${ICON_FONT},button,[role=button],${UNREAD}`))).filter(text => text && text.length < 80) : [],
  };
});

// It changes when the controls move in the window.
const layoutDigest = () => hash(`${scrollX} ${scrollY} ${all(CONTROLS).slice(0, 200).map(control => Math.round(control.getBoundingClientRect().top))}`);
const pageHeight = () => document.scrollingElement.scrollHeight;
