// The control that a caption, a heading or a column's header stands for, where no markup ties the two.

const CHOICES = 'input[type=radio],[role=radio],[role=menuitemradio],[aria-pressed],button,[role=button],[role=tab],[role=option]';
const INPUTS = `${FIELDS},${CODE_EDITORS}`;
const DATA_CELLS = 'td,[role=cell],[role=gridcell]';

// A kit keeps such a copy of its control for the form's sake.
const isCopy = field => field.matches('input,select,textarea') && (field.ariaHidden === 'true' ? field.tabIndex < 0 || !isSeen(field) : field.tabIndex < 0 && !isSeen(field));
function isUsable(control) {
  const surface = surfaceOf(control);
  return Boolean(surface) && (isSeen(surface) || control.matches('input:not([type=file])')) && !isCopy(control) && !control.parentElement?.closest(CODE_EDITORS);
}

// Text that turns into a field when it is clicked.
const mayBeEdited = element => !element.matches(`${INPUTS},a[href],label`) && !isSubmit(element) &&
  (element.matches('[role=gridcell],[aria-haspopup],[tabindex]:not([tabindex="-1"]),button:not(form *),button[type=button],[role=button]') || looksClickable(element));

// Two or more choices that stand side by side, as radio buttons and a segmented control's do.
function choicesIn(group) {
  if (group.matches(`input,select,textarea,${PRESSABLE},[role=combobox],[aria-haspopup],[role=listbox],[role=slider]`) || group.isContentEditable) return [];
  const found = findIn(group, CHOICES).filter(isUsable), radios = found.filter(each => ariaRole(each) === 'radio');
  if (radios.length) return radios.filter(outer => !radios.some(inner => inner !== outer && contains(outer, inner)));
  return found.length > 1 && !found.some(each => isSubmit(each) || !namesOf(each).length) && !findIn(group, INPUTS).some(isUsable) ? found : [];
}

const inputOfTags = list => ariaRole(list) === 'listbox' && findIn(list, 'input').find(input => FITS.fill(input) && isSeen(input));

// The one control that the nodes begin with, if it suits the verb.
function firstControl(nodes, verb) {
  const controls = nodes.filter(node => node.matches(`${INPUTS},${CHOICES}`) && isUsable(node));
  // A field's own toolbar, steppers or tags may come before it, or a list of its tags lie around it.
  const field = controls.find(node => node.matches(INPUTS) && !inputOfTags(node));
  const isTool = node => !/[\p{L}\p{N}]{2}/u.test(visibleText(node)) || node.closest('[role=toolbar]') || contains(node, field) ||
    (verb === 'fill' && (field.localName === 'textarea' || field.isContentEditable) && !node.matches('input')) ||
    [...lineage(field)].slice(1, 3).some(box => nodes.includes(box) && contains(box, node) && !node.matches('input,[aria-pressed]'));
  const first = field && controls.slice(0, controls.indexOf(field)).every(isTool) ? field : controls[0];
  if (verb === 'upload') return nodes.find(FITS.upload);
  if (verb === 'select' && first && !first.matches('[role=radiogroup]') && first.matches(CHOICES)) {
    const group = closest(parentOf(first), node => !nodes.includes(node) || choicesIn(node).length > 1);
    // Radio buttons may lie directly beside their caption.
    if (group && choicesIn(group).length > 1 && (nodes.includes(group) || ariaRole(first) === 'radio')) return group;
  }
  if (first?.matches(INPUTS)) return FITS[verb](first) || (verb === 'select' && FITS.fill(first)) ? first : null;
  if (verb === 'check' || verb === 'uncheck') return first && FITS.check(first) ? first : null;
  return nodes.slice(0, 40).find(node => isSeen(node) && (verb === 'select' ? node === first || (!first && looksClickable(node)) : mayBeEdited(node)));
}

function lookOf(element) {
  const {fontSize, fontWeight, color} = styleOf(element);
  return [element.localName, fontSize, fontWeight, color].join();
}
const hasOwnText = element => textNodes(element).some(node => /\p{L}/u.test(node.data));

// Whether the control is on the caption's line or just below it, with no other caption between them.
function belongsTo(caption, control, between) {
  const box = (surfaceOf(control) || caption).getBoundingClientRect(), {top, bottom} = caption.getBoundingClientRect();
  const isApart = node => node.getBoundingClientRect().bottom <= box.top + 2 || node.getBoundingClientRect().right < box.left - 60;
  if (between.some(node => hasOwnText(node) && isSeen(node) && isApart(node) && (lookOf(node) === lookOf(caption) || node.matches(HEADINGS)))) return false;
  return box.bottom >= top - 4 && box.top - bottom < 130;
}

// A widget may draw its placeholder over the field.
function fieldUnder(caption) {
  const {x, y, height} = textBox(caption), near = [...lineage(caption)].slice(1, 3).flatMap(box => findIn(box, INPUTS).slice(0, 5)).filter(isUsable);
  const isUnder = ({left, right, top, bottom, height: own}) => own < height * 4 && x >= left - 2 && x < right && y + height / 2 > top && y + height / 2 < bottom;
  return near.find(field => TYPED.includes(ariaRole(field)) && isUnder((drawnBox(field) || surfaceOf(field)).getBoundingClientRect()));
}

// The one text field of a block that begins with the caption, where only help and labelled switches lie between the two.
function soleFieldOf(caption, box, nodes) {
  if (box.matches('body,main,form') || nodes.length > 60 || !tidy(wordsIn(box)).startsWith(tidy(wordsIn(caption)))) return null;
  const inputs = nodes.filter(node => node.matches(INPUTS) && isUsable(node)), field = inputs.pop();
  if (!field || !FITS.fill(field) || field.labels?.length || !inputs.length || !inputs.every(each => FITS.check(each) && each.labels?.length)) return null;
  // A field on a switch's line is that switch's.
  const isBelow = each => each.labels[0].getBoundingClientRect().bottom <= field.getBoundingClientRect().top + 2;
  const texts = nodes.slice(nodes.indexOf(inputs.at(-1)), nodes.indexOf(field)).filter(node => hasOwnText(node) && !node.closest('label'));
  return inputs.every(isBelow) && !texts.length ? field : null;
}

const isNameless = field => !field.labels?.length && !field.matches('[aria-label],[aria-labelledby],[placeholder],[type=search]');

// The one text field of a table's row that begins with the caption.
function soleFieldOfRow(caption) {
  const cell = caption.closest('td,th'), row = cell?.parentElement;
  if (!cell || cell !== row.cells?.[0] || normal(wordsIn(cell)) !== normal(wordsIn(caption))) return null;
  const typed = findIn(row, INPUTS).filter(field => FITS.fill(field) && isUsable(field));
  return typed.length === 1 && isNameless(typed[0]) && !wordsBeside(typed[0], 'previousSibling') && !row.querySelector('tr') ? typed[0] : null;
}

function controlAfter(caption, verb) {
  const tied = caption.closest('label')?.control;
  if (tied && isUsable(tied) && !tied.matches(FIELDS)) return verb === 'select' || verb === 'fill' ? tied : null;
  for (const box of [...lineage(caption)].slice(1, 7)) {
    const nodes = findIn(box, '*'), after = nodes.slice(nodes.indexOf(caption) + 1).filter(node => !contains(caption, node)).slice(0, 400);
    const toggles = verb.endsWith('check') ? nodes.filter(node => node.matches(INPUTS) && isUsable(node)) : [];
    const own = verb === 'fill' && soleFieldOf(caption, box, nodes);
    if (own) return own;
    const control = toggles.length === 1 && FITS.check(toggles[0]) ? toggles[0] : firstControl(after, verb);
    if (control) {
      // A field with a label of its own is meant by a heading only if it is the one field under it.
      const isLabelled = [...control.labels || []].some(label => isSeen(label) && tidy(wordsIn(label)) && !contains(label, caption));
      if (isLabelled && !(caption.closest(HEADINGS) && nodes.filter(node => node.matches(INPUTS) && isUsable(node)).length === 1)) return null;
      return belongsTo(caption, control, after.slice(0, Math.max(0, after.indexOf(control))).filter(node => !node.closest('label')?.control)) ? control : null;
    }
    if (box === document.body || box.matches(`${ROWS},${SECTIONS}`) || after.some(node => node.matches(CONTROLS) && !node.matches('a') && isUsable(node))) return null;
  }
  return null;
}

function controlsUnder(header, verb) {
  const {left, right} = header.getBoundingClientRect(), table = header.closest(TABLES);
  const isBelow = ({x, width}) => x + width / 2 > left && x + width / 2 < right;
  const cells = table ? [...withItsBody(table).querySelectorAll(DATA_CELLS)].filter(cell => isBelow(cell.getBoundingClientRect())) : [];
  return cells.slice(0, 300).map(cell => firstControl(findIn(cell, '*'), verb) || (verb === 'fill' && mayBeEdited(cell) && !cell.querySelector(CONTROLS) && cell));
}

function captioned(words, verb) {
  const wanted = normal(words);
  const says = holder => [wordsIn(holder), wordsIn(holder, LABEL_EXTRAS), textNodes(holder).map(node => node.data).join(' ')].some(text => additionTo(wanted, text, {isField: true}) !== null);
  // In a bulk edit, the box that turns a field on is also its caption.
  const isSwitchOfField = holder => (verb === 'fill' || verb === 'select') && holder.closest('[role=checkbox],[role=switch],button:has([role=checkbox],[role=switch])');
  const captions = holdersOf(wanted).slice(0, 50).filter(holder => isSeen(holder) && says(holder) && (holder.closest(`${HEADINGS},[aria-expanded=true]:not(${FIELDS},[aria-haspopup])`) || isSwitchOfField(holder) || !closest(holder, `${CONTROLS},${NAVIGATION}`)));
  // Where markup does tie one, as a label does a list's button, a column of that name is not meant.
  const tied = captions.filter(caption => caption.closest('label')?.control && controlAfter(caption, verb));
  const found = captions.filter(caption => !(tied.length && caption.closest('th,[role=columnheader]')) || tied.includes(caption)).flatMap(caption => {
    const header = caption.closest('thead th,[role=columnheader],tr:not(:has(td)) > th');
    const controls = (header ? controlsUnder(header, verb) : [(verb === 'fill' || verb === 'select') && !caption.closest('label') && fieldUnder(caption) || controlAfter(isSwitchOfField(caption) || caption, verb) || (verb === 'fill' && soleFieldOfRow(caption))]).filter(Boolean);
    controls.forEach(control => addedWords.set(control, additionTo(wanted, wordsIn(caption), {isField: true}) || ''));
    return controls;
  });
  return found.length || verb !== 'fill' ? found : soleFieldsOfPanels(words);
}

// The one field of a panel that its tab names, if it has no name of its own.
function soleFieldsOfPanels(words) {
  const panels = all('[role=tabpanel][aria-labelledby]').filter(panel => isSeen(panel) && normal(labelsOfIds(panel)) === normal(words));
  const inside = panels.map(panel => findIn(panel, INPUTS).filter(isUsable));
  return inside.filter(([field, ...others]) => field && !others.length && FITS.fill(field) && isNameless(field)).flat();
}
