// Taking data out of the page.

// Beside a label such as "Total:", the value is in the next cell or definition.
function valueBeside(element) {
  const label = element.closest('dt,th,td,label') || element, next = label.nextElementSibling;
  if (label.matches('dt,th,td') && next) return tidy(next.innerText);
  return /:\s*$/.test(element.textContent) ? wordsBeside(element, 'nextSibling') : '';
}

function textOf(element, words) {
  if (element.matches(FIELDS)) return valueOf(element);
  const own = shownText(element).trim();
  return (words && normal(own) === normal(words) && valueBeside(element)) || own;
}

function rowsOf(element) {
  const table = element.matches('table,[role=table],[role=grid]') ? element : element.querySelector('table,[role=table],[role=grid]') || element.closest('table');
  if (!table) return null;
  const rows = [...table.rows || table.querySelectorAll('[role=row]')].filter(isRendered), spanning = [];
  const grid = rows.map(row => {
    const line = [], place = () => { while (spanning[line.length]?.left > 0) { spanning[line.length].left--; line.push(spanning[line.length].text); } };
    for (const cell of row.cells || row.querySelectorAll('[role$=cell],[role$=header]')) {
      if (!cell.checkVisibility()) continue;
      const field = cell.querySelector('input:not([type=hidden],[type=checkbox],[type=radio],[type=submit],[type=button]),select,textarea');
      const text = field && !tidy(wordsIn(cell)) ? valueOf(field) : cell.innerText.trim() || cell.querySelector('img[alt]')?.alt || '';
      for (let n = 0; n < (cell.colSpan || 1); n++) { place(); spanning[line.length] = {text, left: (cell.rowSpan || 1) - 1}; line.push(text); }
    }
    place();
    return line;
  });
  const headRows = Math.max(1, rows.filter(row => row.parentElement === table.tHead && tidy(wordsIn(row))).length);
  const taken = new Set();
  const header = (grid[headRows - 1] || []).map((text, column) => {
    let name = tidy(text) || `column ${column + 1}`;
    for (let n = 2; taken.has(name); n++) name = `${tidy(text)} ${n}`;
    return taken.add(name), name;
  });
  const isNotice = row => header.length > 1 && row.cells?.length === 1 && row.cells[0].colSpan > 1;
  const isBody = (row, i) => i >= headRows && row.parentElement !== table.tHead && !isNotice(row) && grid[i].some(Boolean);
  // Pairs, as an object would reorder headers that look like numbers.
  return rows.map((row, i) => isBody(row, i) && [row, header.map((name, column) => [name, grid[i][column] ?? ''])]).filter(Boolean);
}

// Each item with its position, which distinguishes two equal rows of a virtual list from one row seen twice.
function placed(element, value) {
  const scroller = scrollerOf(element), origin = scroller === document.scrollingElement ? 0 : scroller.getBoundingClientRect().top;
  return {value, ref: refOf(element), at: Math.round(element.getBoundingClientRect().top - origin + scroller.scrollTop)};
}

function extract({target, shape, ref, scrolling}) {
  const item = (element, value) => scrolling ? placed(element, value) : {value};
  if (shape === 'all') return match(target, 'extract').shown.map(element => item(element, textOf(element)));
  const element = deref(ref);
  if (!element) return null;
  return shape === 'table' ? rowsOf(element)?.map(([row, pairs]) => item(row, pairs)) ?? null : [{value: textOf(element, target.text || target.label)}];
}
