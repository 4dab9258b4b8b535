// Reading a table, an ARIA grid, or a grid of plain elements, as far as it is drawn.

const CELLS = '[role$=cell],[role$=header]';
const TYPED_INTO = 'input:not([type=hidden],[type=checkbox],[type=radio],[type=submit],[type=button]),select,textarea';

function cellText(cell) {
  const text = visibleText(cell);
  if (!cell.firstElementChild) return text;
  const field = cell.querySelector(TYPED_INTO);
  if (field && !tidy(wordsIn(cell))) return valueOf(field);
  const picture = !text && [...cell.querySelectorAll('img[alt],svg[aria-label],[role=img][aria-label]')].find(each => !each.closest('button,[role=button]'));
  return picture ? picture.alt || picture.ariaLabel || '' : text;
}

const widthOf = row => [...row?.cells || []].reduce((sum, cell) => sum + cell.colSpan, 0);
const isHeadOnly = table => Boolean(table.tHead) && table.rows.length === table.tHead.rows.length;

// A table that scrolls under a fixed header is often two tables. Returns the other one.
function otherHalf(table) {
  if (!table.rows?.length) return null;
  const around = [...lineage(table)].slice(1, 5).find(node => node.querySelectorAll('table').length > 1), tables = [...around?.querySelectorAll('table') || []];
  const at = tables.indexOf(table), [head, body] = isHeadOnly(table) ? [table, tables[at + 1]] : [tables[at - 1], table];
  if (!head || !body || !isHeadOnly(head) || isHeadOnly(body) || body.tHead?.offsetHeight > 8) return null;
  const touches = Math.abs(head.getBoundingClientRect().bottom - body.getBoundingClientRect().top - scrollerOf(body).scrollTop) < 24;
  return touches || widthOf(head.rows[0]) === widthOf(body.rows[0]) ? (head === table ? body : head) : null;
}
const withItsBody = element => (element.rows && isHeadOnly(element) && otherHalf(element)) || element;

// A script can make a row's cells of any element, such as links.
const cellsIn = row => childrenOf(row).filter(child => child.checkVisibility() && (child.matches('td,th') || !row.cells.length || styleOf(child).display === 'table-cell'));

const isInFoot = row => row.parentElement.localName === 'tfoot';

// Each reader gives lines: {row, cells, isHead}.
function tableLines(table) {
  const head = table.tHead?.offsetHeight > 8 ? null : otherHalf(table);
  const rows = [...head?.rows || [], ...[...table.rows].filter(row => !head || row.parentElement !== table.tHead)].filter(isRendered);
  const inHead = row => row.parentElement.localName === 'thead', hasHead = rows.some(inHead);
  const isTitles = row => row.cells.length > 1 && [...row.cells].every(cell => cell.localName === 'th');
  const lines = rows.map((row, i) => ({row, cells: cellsIn(row), isHead: hasHead ? inHead(row) : !i}));
  const headRows = hasHead ? 0 : rows.findIndex(row => !isTitles(row));
  return asRecords(headRows > 1 ? lines.map((line, i) => ({...line, isHead: i < headRows})) : lines) || lines;
}

// A record may be a `tbody` with as many lines as the header has. Its lines are then read as one, side by side.
function asRecords(lines) {
  const head = lines.filter(line => line.isHead), records = new Map();
  const isPlain = line => line.cells.length === head[0].cells.length && line.cells.every(cell => cell.colSpan === 1 && cell.rowSpan === 1);
  if (head.length < 2 || !head.every(line => isPlain(line) && !line.row.querySelector(TYPED_INTO))) return null;
  for (const line of lines.filter(each => !each.isHead && !isInFoot(each.row))) records.set(line.row.parentElement, [...records.get(line.row.parentElement) ?? [], line]);
  const groups = [...records.values()], blanks = head.flatMap((line, i) => line.cells.flatMap((cell, column) => !i || cellText(cell) ? [] : [[i, column]]));
  if (!groups.length || !groups.every(group => group.length === head.length && group.every(isPlain))) return null;
  // A body may also be two records under names and their units. Those would fill the cells that have no unit.
  if (blanks.length ? groups.some(group => blanks.some(([i, column]) => cellText(group[i].cells[column]))) : groups.length === 1) return null;
  const joined = group => group.flatMap(line => line.cells);
  return [{...head[0], cells: joined(head)}, ...[...records].map(([row, group]) => ({row, cells: joined(group), isHead: false})), ...lines.filter(line => isInFoot(line.row))];
}

// Pinned columns put the parts of one row in several containers.
function ariaLines(grid) {
  const lines = new Map();
  for (const row of grid.querySelectorAll('[role=row],tr')) {
    const cells = [...row.cells || row.querySelectorAll(CELLS)].filter(cell => cell.checkVisibility() && (row.cells || cell.closest('[role=row]') === row) && !cell.querySelector('[role=columnheader]'));
    if (!cells.length || (row.parentElement.closest(TABLES) !== grid && !row.cells)) continue;
    const isHead = cells.some(cell => cell.matches('[role=columnheader],thead th')), box = cells[0].getBoundingClientRect();
    let key = row.ariaRowIndex ?? `${isHead} ${Math.round(box.top)}`;
    // Without an index, only a part that lies beside another belongs to the same row.
    if (!row.ariaRowIndex && lines.get(key)?.cells[0].getBoundingClientRect().left === box.left) key = row;
    if (!lines.has(key)) lines.set(key, {row, cells: [], isHead: false});
    lines.get(key).cells.push(...cells);
    lines.get(key).isHead ||= isHead;
  }
  const found = [...lines.values()], left = cell => cell.getBoundingClientRect().left * (styleOf(grid).direction === 'rtl' ? -1 : 1);
  for (const {row, cells} of found) if (!cells.every(cell => row.contains(cell))) cells.sort((a, b) => a.ariaColIndex - b.ariaColIndex || left(a) - left(b));
  if (found.length && !found.some(line => line.isHead)) found[0].isHead = true;
  return found;
}

// For each of the cells, the one of `others` that begins where it does. Null unless each has one.
function cellsOver(cells, others) {
  const left = node => node.getBoundingClientRect().left, found = cells.map(cell => others.find(other => Math.abs(left(other) - left(cell)) < 4));
  return found.every(Boolean) && new Set(found).size === cells.length ? found : null;
}

// Blocks with the same number of children side by side, or the children of one CSS grid.
function plainLines(scope) {
  const shown = node => childrenOf(node).filter(child => child.checkVisibility());
  // A virtual list wraps each row in a box that places it.
  const partsOf = row => { const parts = shown(row); return parts.length === 1 ? partsOf(parts[0]) : parts; };
  const sideBySide = ([a, b]) => Boolean(b) && Math.abs(a.getBoundingClientRect().left - b.getBoundingClientRect().left) > 4 &&
    b.getBoundingClientRect().top < a.getBoundingClientRect().bottom + 1;
  let best = [];
  for (const box of [scope, ...[...scope.querySelectorAll(':scope > *,:scope > * > *')].slice(0, 60)]) {
    const children = shown(box), width = children.length && partsOf(children.at(-1)).length;
    let lines = children.map(row => ({row, cells: partsOf(row)})).filter(({cells}) => cells.length === width && sideBySide(cells));
    const columns = styleOf(box).display === 'grid' ? styleOf(box).gridTemplateColumns.split(' ').length : 0;
    if (columns > 1 && children.length % columns === 0 && lines.length < children.length) {
      lines = children.filter((_, i) => i % columns === 0).map((row, i) => ({row, cells: children.slice(i * columns, (i + 1) * columns)}));
    }
    const above = box !== scope && box.previousElementSibling, head = above && [above, above.firstElementChild].find(each => each && shown(each).length === lines[0]?.cells.length);
    // A header may end in a filler or a menu that the rows lack.
    const [first] = children, titles = lines.length && lines[0].row !== first && cellsOver(lines[0].cells, partsOf(first));
    if (titles) lines.unshift({row: first, cells: titles});
    else if (head && sideBySide(shown(head))) lines.unshift({row: head, cells: shown(head)});
    if (lines.length > best.length) best = lines;
  }
  return best.length > 1 ? best.map((line, i) => ({...line, isHead: !i})) : null;
}

// The grid of plain elements that has these words in its first row.
const plainGridOf = holder => [...lineage(holder)].slice(1, 9).find(node => plainLines(node)?.[0].cells.some(cell => cell.contains(holder)));

// Each line's [column, cell] pairs. A cell that spans several rows or columns is in each of them.
function placeCells(lines) {
  const spanning = [];
  return lines.map(({cells}) => {
    const placed = [];
    let column = 0;
    const carry = () => { for (; spanning[column]?.left > 0; column++) { spanning[column].left--; placed.push([column, spanning[column].cell]); } };
    for (const cell of cells) {
      carry();
      if (cell.ariaColIndex) column = cell.ariaColIndex - 1;
      for (let n = 0; n < Math.min(cell.ariaColSpan || cell.colSpan || 1, 1000); n++, column++) {
        spanning[column] = {cell, left: (cell.ariaRowSpan || cell.rowSpan || 1) - 1};
        placed.push([column, cell]);
      }
    }
    for (; column < spanning.length; column++) carry();
    return placed;
  });
}

function linesOf(element) {
  const table = element.matches(TABLES) ? element : element.querySelector(TABLES) || element.closest(TABLES);
  const [scope, lines] = !table ? [element, plainLines(element)] : table.rows ? [withItsBody(table), tableLines(withItsBody(table))] : [table, ariaLines(table)];
  return [scope, lines && [...lines.filter(line => line.isHead), ...asDrawn(lines.filter(line => !line.isHead), line => line.row)]];
}

// Whether the table leaves room for rows that it has not drawn.
function hasUndrawnRows(table, rows) {
  if (!rows.length) return false;
  const scroller = scrollerOf(rows[0]), boxes = rows.map(row => row.getBoundingClientRect());
  const drawn = boxes.reduce((sum, box) => sum + box.height, 0), isOwn = contains(table, scroller) || scroller.textContent.length < table.textContent.length + 20;
  const room = isOwn ? scroller.scrollHeight : rows[0].parentElement.offsetHeight;
  return scroller.scrollHeight > scroller.clientHeight + 4 && room > drawn * 1.15 + 3 * drawn / rows.length;
}

// `head` has [column, visible name, name for a screen reader]. A row's `value` has [column, text].
function readGrid({ref, scrolling, paged}) {
  const [table, lines] = deref(ref) ? linesOf(deref(ref)) : [];
  if (!lines) return null;
  const placed = placeCells(lines), head = new Map(), rows = [], drawn = [];
  const isFilter = line => line.cells.some(cell => cell.querySelector(TYPED_INTO));
  lines.forEach((line, i) => {
    if (!line.isHead || (head.size && isFilter(line))) return;
    for (const [column, cell] of placed[i]) {
      const name = tidy(cellText(cell));
      if (name || !head.has(column)) head.set(column, [column, name, tidy(cell.innerText)]);
    }
  });
  lines.forEach((line, i) => {
    const isNotice = head.size > 1 && line.cells.length === 1 && (placed[i].every(([, cell]) => cell === line.cells[0]) && (placed[i].length > 1 || !line.row.cells?.length));
    if (line.isHead) return;
    const value = placed[i].map(([column, cell]) => [column, cellText(cell)]);
    if (line.cells.length && tidy(line.row.textContent)) drawn.push(line.row);
    // A long table says its header again, at its foot or every so many rows.
    const repeatsHead = line.cells.some(cell => cell.matches('th,[role=columnheader]')) && value.every(([column, text]) => tidy(text) === (head.get(column)?.[1] ?? ''));
    // A foot that each page repeats, or that has no cell of data, only sums the records up.
    const isSum = isInFoot(line.row) && (paged || line.cells.every(cell => cell.localName === 'th'));
    if (!isNotice && !repeatsHead && !isSum) rows.push({...scrolling ? positioned(line.row) : {}, value, index: Number(line.row.ariaRowIndex) || null});
  });
  const headRows = Math.max(1, ...lines.filter(line => line.isHead).map(line => Number(line.row.ariaRowIndex) || 0));
  return {
    head: [...head.values()], rows, anchor: drawn.length ? refOf(lines.findLast(line => line.row === drawn.at(-1)).cells.at(-1)) : null,
    stated_rows: Math.max(0, table.ariaRowCount - headRows), stated_columns: Math.max(0, table.ariaColCount),
    undrawn: hasUndrawnRows(table, drawn),
  };
}

// Scrolls a grid sideways by most of its width, or back to its start, and says whether it moved.
function scrollAcross({ref, back}) {
  const [, lines] = deref(ref) ? linesOf(deref(ref)) : [];
  const scrolls = node => node.scrollWidth > node.clientWidth + 4 && /auto|scroll/.test(styleOf(node).overflowX);
  const scroller = lines?.findLast(line => !line.isHead)?.cells.map(cell => closest(cell, scrolls)).find(Boolean), from = scroller?.scrollLeft;
  scroller?.scrollBy({left: back ? -from : scroller.clientWidth * (styleOf(scroller).direction === 'rtl' ? -0.6 : 0.6), behavior: 'instant'});
  return nextFrames().then(() => Boolean(scroller) && Math.abs(scroller.scrollLeft - from) >= 1);
}
