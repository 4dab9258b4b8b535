// Date and time fields that are made of segments, and calendars.

const LOOKS_LIKE_DATE = /^\s*(\d{1,4}[-./]\s?\d{1,2}[-./]\s?\d{2,4}|\d{1,2}:\d\d|(\d{1,2}\.? )?\p{L}{3,9}\.? (\d{1,2},? )?\d{4})\b/u;

function unitOf(segment) {
  const most = Number(segment.ariaValueMax ?? segment.max), stated = `${segment.dataset.type} ${segment.dataset.segment} ${segment.ariaLabel}`.toLowerCase();
  return (/meridiem|dayperiod|am\/pm/.test(stated) ? 'meridiem' : stated.match(/\b(year|month|day|hour|minute|second)/)?.[1]) ||
    (most > 999 ? 'year' : most === 12 ? 'month' : most >= 28 && most <= 31 ? 'day' : most === 23 ? 'hour' : most === 59 ? 'minute' : '');
}

// The spin buttons that together make up the date or time field that the element is, or is a part of.
function segmentsOf(field) {
  if (ariaRole(field) !== 'spinbutton' && !isCopy(field)) return [];
  for (const box of [...lineage(field)].slice(1, 6)) {
    const parts = findIn(box, INPUTS).filter(part => ariaRole(part) === 'spinbutton' ? isRendered(part) : isUsable(part)), units = parts.map(unitOf);
    if (parts.some(part => ariaRole(part) !== 'spinbutton') || units.includes('')) return [];
    if (parts.length > 1) return parts.length < 8 && new Set(units).size >= parts.length - 1 ? parts : [];
  }
  return [];
}

const segmentText = segment => tidy(segment.value ?? segment.textContent).replace(/[\u2066-\u2069\u200e]/g, '');
function segmentsValue(parts) {
  const of = (...units) => parts.filter(part => units.includes(unitOf(part))).map(segmentText);
  return tidy([of('year', 'month', 'day').join('/'), of('hour', 'minute', 'second').join(':'), of('meridiem')].join(' '));
}
const segments = ({ref}) => deref(ref) ? segmentsOf(deref(ref)).map(part => ({ref: refOf(part), unit: unitOf(part)})) : [];

// The cells of one month: numbers that count up from 1, side by side.
function daysIn(box) {
  const cells = findIn(box, '*').filter(node => /^\d\d?$/.test(textNodes(node).map(text => text.data).join('').trim()) && isSeen(node));
  const numberAt = index => Number(cells[index] && textNodes(cells[index]).map(text => text.data).join(''));
  const first = cells.findIndex((_, start) => Array.from({length: 28}).every((_, day) => numberAt(start + day) === day + 1));
  const middle = index => { const {x, width} = cells[first + index].getBoundingClientRect(); return x + width / 2; };
  if (first < 0 || Math.abs(middle(0) - middle(1)) < 8) return [];
  return cells.slice(first, first + 31).filter((_, day) => numberAt(first + day) === day + 1);
}

const titleLanguages = () => [document.documentElement.lang.match(/^[a-z]{2,3}\b/i)?.[0], navigator.language, 'en', 'de', 'fr', 'es', 'it', 'nl', 'pt', 'pl', 'sv'].filter(Boolean);

// The month that a calendar's title names, counted from the year 0.
function monthIn(title) {
  const text = fold(title), numbers = text.match(/(\d{4})\s*[-/.年년]\s*(\d{1,2})(?!\d)/), year = text.match(/(?<!\d)(1[89]|2[01])\d\d(?!\d)/)?.[0];
  if (numbers) return numbers[1] * 12 + (numbers[2] - 1);
  for (const month of year ? ['long', 'short'] : []) {
    for (const language of titleLanguages()) {
      const format = new Intl.DateTimeFormat(language, {month}), place = index => text.search(new RegExp(`(?<!\\p{L})${fold(format.format(new Date(2000, index, 15))).replace('.', '')}(?!\\p{L})`, 'u'));
      const [named] = Array.from({length: 12}, (_, index) => [index, place(index)]).filter(([, at]) => at >= 0).sort((a, b) => a[1] - b[1]);
      if (named) return year * 12 + named[0];
    }
  }
  return null;
}

function titleAbove(box, days) {
  const top = days[0].getBoundingClientRect().top, isAbove = node => node.getBoundingClientRect().bottom <= top + 2 && isSeen(node);
  const text = node => node.selectedOptions?.[0]?.label ?? (node.localName === 'input' ? node.value : textNodes(node).map(each => each.data).join(''));
  return findIn(box, ':not(option)').filter(isAbove).map(text).join(' ');
}

// How many months a control in the title seems to move by. Python corrects that by what it then sees.
function guessStep(pager, index, pagers) {
  const hints = fold(`${namesOf(pager).join(' ')} ${pager.getAttribute('class')}`), isBack = /prev|back|[‹«<←]/.test(hints) || (!/next|[›»>→]/.test(hints) && index < pagers.length / 2);
  return (isBack ? -1 : 1) * (/year|[«»]/.test(hints) ? 12 : 1);
}

// The lists in a calendar's title that show another year or month than the wanted one, each with the ways to word that.
function titleLists(box, shown, wanted) {
  const formats = ['long', 'short'].flatMap(month => titleLanguages().map(language => new Intl.DateTimeFormat(language, {month})));
  const wordings = [month => String(Math.floor(month / 12)), ...formats.map(format => month => format.format(new Date(2000, month % 12, 15)))];
  const lists = findIn(box, 'select,[role=combobox],[aria-haspopup=listbox]').filter(isSeen);
  return lists.flatMap(list => {
    // May is also its own short form.
    const text = fold(valueOf(list)), options = [...new Set(wordings.filter(each => fold(each(shown)) === text).map(each => each(wanted)))];
    return options.length && fold(options[0]) !== text ? [{element: describe(list), options}] : [];
  });
}

// Working one of those lists makes the calendar a part of what was drawn before.
const calendars = new WeakMap();

// The calendar that the field has opened: its month, the cell of a day, and the controls that turn its pages.
function calendar({ref, day, month}) {
  const field = deref(ref), owned = field ? [...ownedLists(field), calendars.get(field)] : [];
  for (const holder of holdersOf('15').filter(node => tidy(node.textContent) === '15' && (isFresh(node) || owned.some(list => contains(list, node))))) {
    const grid = [...lineage(holder)].slice(1, 7).find(box => daysIn(box).length), days = grid ? daysIn(grid) : [];
    const box = grid && [...lineage(grid)].slice(0, 7).find(node => monthIn(titleAbove(node, days)) !== null);
    if (!box) continue;
    if (field) calendars.set(field, box);
    const isPager = node => (node.matches(PRESSABLE) || looksClickable(node)) && isSeen(node) && node.getBoundingClientRect().bottom <= days[0].getBoundingClientRect().top &&
      !/[\p{L}\p{N}]/u.test(visibleText(node).replace(/prev\w*|next|month|year/gi, '')) && node.ariaExpanded === null;
    const pagersIn = node => findIn(node, '*').filter(isPager).filter((each, _, found) => !found.some(outer => outer !== each && contains(outer, each)));
    const pagers = [...lineage(box)].slice(0, 3).filter(node => !contains(node, field)).map(pagersIn).find(found => found.length) || [];
    const shown = monthIn(titleAbove(box, days)), cell = days[day - 1], around = cell ? [...lineage(cell)].slice(0, 3) : [];
    return {
      ref: refOf(box), month: shown, lists: titleLists(box, shown, month), is_moving: isAnimated(days[0]), day: cell ? describe(cell) : null,
      is_chosen: around.some(node => node.matches('[aria-selected=true],[aria-pressed=true],[data-selected]')),
      is_closed: around.some(node => node.matches(':disabled,[aria-disabled=true]') || styleOf(node).pointerEvents === 'none' && node === cell && styleOf(parentOf(node)).pointerEvents === 'none'),
      pagers: pagers.map((pager, index) => ({element: describe(pager), step: guessStep(pager, index, pagers)})),
    };
  }
  return {is_working: mayYetOpen() || holdersOf('15').some(node => !drawnBefore.has(node) && isRendered(node) && !isSeen(node))};
}

const dateHints = ({ref}) => ({placeholder: deref(ref)?.getAttribute('placeholder') || '', is_typed: Boolean(deref(ref) && editorOf(deref(ref)).matches('input:not([readonly])'))});
