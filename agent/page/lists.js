// Lists, menus, trees and groups of choices: what they offer, and what they show as chosen.

const OPTIONS = '[role=option],[role^=menuitem],[role=treeitem]';
const sameOption = (label, option) => fold(label) === fold(option) || (normal(label) === normal(option) && /[\p{L}\p{N}]/u.test(option));

// Chooses in a native select, or says what must be clicked instead.
async function choose({ref, option, by, remove}) {
  const field = deref(ref);
  if (!field) return {state: 'gone'};
  const choices = choicesIn(field);
  if (choices.length) {
    const exact = named(choices, option), wanted = exact.length ? exact : nearlyNamed(choices, {text: option});
    return wanted.length === 1 ? {state: 'choice', element: describe(wanted[0]), chosen: chosenAmong(choices).includes(wanted[0])} : {state: 'absent', offered: choices.map(each => namesOf(each)[0])};
  }
  if (field.localName !== 'select') return {state: 'widget'};
  const widget = isSeen(field) ? null : widgetFor(field);
  // Leaving the field before it may make the page build the options anew.
  if (!widget) field.focus();
  const options = [...field.options];
  const byWords = [o => tidy(o.label) === tidy(option), o => sameOption(o.label, option), o => o.value === option];
  const tiers = by ? [o => String(o[by]) === option, ...by === 'value' ? byWords : []] : byWords;
  const wanted = tiers.map(test => options.filter(test)).find(found => found.length) || [];
  if (new Set(wanted.map(o => o.value)).size > 1) return {state: 'several'};
  if (!wanted.length || wanted[0].matches(':disabled')) return widget ? {state: 'widget'} : {state: 'absent', offered: options.slice(0, 12).map(o => tidy(o.label))};
  const before = field.selectedIndex;
  if (field.multiple) wanted[0].selected = !remove; else field.selectedIndex = wanted[0].index;
  fire(field, 'input', 'change');
  if (widget && !holdsWhole(widget.innerText, wanted[0].label)) await nextFrames();
  if (!widget || remove || holdsWhole(widget.innerText, wanted[0].label)) return {state: 'done', label: wanted[0].value ? tidy(wanted[0].label) : ''};
  if (field.multiple) wanted[0].selected = false; else field.selectedIndex = before;
  return {state: 'widget'};
}

// Where the choices state nothing, the chosen one is dressed as no other is.
function chosenAmong(choices) {
  const stateOf = choice => checkedState(choice) ?? (choice.ariaSelected && choice.ariaSelected === 'true');
  if (choices.some(choice => stateOf(choice) !== null)) return choices.filter(stateOf);
  const isOdd = choice => [...choice.classList].some(name => choices.every(other => other === choice || !other.classList.contains(name)));
  const most = Math.max(...choices.map(choice => choice.classList.length)), dressed = choices.filter(choice => choice.classList.length === most && isOdd(choice));
  return dressed.length === 1 ? dressed : [];
}

const ownedLists = field => [field, ...findIn(field, '[aria-controls],[aria-owns]')].flatMap(node => [...elementsOfIds(node, 'aria-controls'), ...elementsOfIds(node, 'aria-owns')])
  .flatMap(list => [list, [...lineage(list)].slice(0, 4).find(node => isFloating(node) && !contains(node, field))]).filter(Boolean);

// Whether an element is in the field's list: one that it owns, or one that came as it was opened.
function listTest(field, wasOpen) {
  const owned = [...ownedLists(field), ...field.matches('[role=listbox]:not(input),[role=tree]') ? [field] : []].filter(list => isRendered(list) && tidy(wordsIn(list)));
  const isOwned = node => owned.some(list => contains(list, node)), face = faceOf(field);
  const isApart = node => !contains(face, node) || closest(node, other => other.matches(`${OPTIONS},${POPUPS}`) || (isFloating(other) && other.offsetHeight > face.offsetHeight));
  return node => isSeen(node) && (isOwned(node) || (isApart(node) && (isFresh(node) || (wasOpen && !owned.length && closest(node, OPTIONS) && layerOf(node, field) && isFloating(layerOf(node, field))))));
}

function entriesNamed(option, isListed) {
  const whole = all(OPTIONS).filter(entry => entry.textContent.length < 400 && !entry.querySelector(OPTIONS) && isListed(entry));
  const exact = whole.filter(entry => namesOf(entry).some(name => sameOption(name, option)));
  if (exact.length) return exact;
  // A search marks the part of a longer entry that it has matched.
  const isLine = node => (closest(node, other => styleOf(other).display !== 'inline').innerText || '').split('\n').some(line => sameOption(line, option));
  const lines = withText(option).filter(node => isListed(node) && isLine(node) && !closest(node, other => other.matches(`${OPTIONS},li`) && !shownText(other).split('\n').some(line => sameOption(line, option))));
  return lines.length ? lines : whole.filter(entry => additionTo(normal(option), wordsIn(entry), {}) === '' && !/^\d/.test(tidy(wordsIn(entry))));
}

function textBox(element) {
  const range = new Range();
  range.selectNode(textNodes(element).find(node => node.data.trim()) || element);
  return range.getBoundingClientRect();
}

// The entries one level below `parent`, in a tree or a cascade: the next column, or those indented under it.
function levelBelow(parent, isListed) {
  const texts = all('*').filter(node => !drawnBefore.has(node) && textNodes(node).some(text => text.data.trim()) && isListed(node)).map(node => [node, textBox(node)]);
  const at = parent ? textBox(parent) : {left: -Infinity, top: -Infinity, right: Infinity};
  const end = Math.min(...texts.filter(([, box]) => box.top > at.top + 2 && box.left <= at.left + 2).map(([, box]) => box.top));
  const row = parent && (closest(parent, `${OPTIONS},li`) || parent).getBoundingClientRect(), beside = texts.filter(([, box]) => parent && box.left >= row.right - 2);
  const below = beside.length ? beside : texts.filter(([, box]) => box.left > at.left + 2 && box.top > at.top + 2 && box.top < end);
  const left = Math.min(...below.map(([, box]) => box.left));
  return below.filter(([, box]) => box.left < left + 6).map(([node]) => node);
}

// The entry of a path's next part, and what opens it.
function openBranch({ref, part, parent, wasOpen}) {
  const field = deref(ref), level = field && (!parent || deref(parent)) ? levelBelow(deref(parent), listTest(field, wasOpen)) : [];
  const wanted = level.filter(node => sameOption(wordsIn(node), part)), item = wanted.length === 1 && closest(wanted[0], '[role=treeitem]');
  const isArrow = node => isSeen(node) && node.getBoundingClientRect().right <= textBox(wanted[0]).left && !closest(node, 'label,[role=checkbox]');
  const arrow = item && findIn(item, 'button,svg,i,[role=button],span:empty').find(node => isArrow(node) && styleOf(node).cursor === 'pointer');
  return {
    wanted: describeAll(wanted), offered: level.slice(0, 12).map(node => tidy(wordsIn(node))), arrow: arrow ? describe(arrow) : null, is_open: Boolean(item) && item.ariaExpanded === 'true',
    is_working: hasOwnWork(1000) || wanted.some(isAnimated),
  };
}

function isMarked(entry) {
  const item = closest(entry, node => node.matches(`${OPTIONS},[aria-selected]`));
  return Boolean(item) && (item.ariaSelected === 'true' || item.ariaChecked === 'true' || Boolean(item.querySelector(':checked')));
}
const marked = ({ref}) => Boolean(deref(ref)) && isMarked(deref(ref));

// The entries of an open list that are exactly the option, and the ways to bring more into view.
function openOptions({ref, option, wasOpen}) {
  const field = deref(ref);
  if (!field) return null;
  const isListed = listTest(field, wasOpen), wanted = entriesNamed(option, isListed), is_working = hasOwnWork(1000);
  if (wanted.some(isEnabled)) return {wanted: describeAll(wanted.filter(isEnabled).slice(0, 5)), is_marked: isMarked(wanted[0]), is_command: Boolean(closest(wanted[0], '[role=menuitem]')), is_working, offered: []};
  const texts = all('*').filter(node => (wasOpen || !drawnBefore.has(node)) && textNodes(node).some(text => text.data.trim()) && isDrawn(node)).slice(0, 300).filter(isListed);
  const isTyped = node => node?.matches('input:not([readonly],[inputmode=none])') && isRendered(node) && TYPED.includes(ariaRole(node));
  const box = [focused(), ...all('input').filter(isFresh)].find(node => isTyped(node) && (isFresh(node) || contains(faceOf(field), node) || contains(surfaceOf(field), node)));
  const scroller = texts.map(node => closest(node, other => other.scrollHeight > other.clientHeight + 20 && /auto|scroll|hidden/.test(styleOf(other).overflowY))).find(node => node && (node === field || !contains(node, field)));
  return {
    wanted: [], offered: texts.slice(0, 12).map(node => tidy(wordsIn(node))), entries: all(OPTIONS).filter(entry => isListed(entry) && isEnabled(entry)).length,
    search: box ? refOf(box) : null, scroller: scroller ? refOf(scroller) : null, is_working: is_working || texts.slice(0, 1).some(isAnimated),
  };
}

// Moves a list on by what it shows at once, or back to its top. False at its end.
async function scrollList({ref, toTop}) {
  const list = deref(ref), from = list?.scrollTop;
  if (!list) return false;
  list.scrollTo({top: toTop ? 0 : from + list.clientHeight * 0.95, behavior: 'instant'});
  await nextFrames();
  return Math.abs(list.scrollTop - from) >= 1;
}

// The box around a field in which its widget shows the value.
function faceOf(field) {
  const surface = surfaceOf(field) || field, {height} = surface.getBoundingClientRect();
  const isOwn = box => !box.matches(`body,form,${DATA_CELLS},tr,[role=row],${SECTIONS},${DIALOGS}`) && box.getBoundingClientRect().height < Math.max(height * 2, 130) &&
    !findIn(box, INPUTS).some(other => !contains(surface, other) && other !== field && !other.matches(POPUPS) && isSeen(other) && isUsable(other) && !contains(other, field));
  let face = surface;
  for (const box of [...lineage(surface)].slice(1, 7)) if (isOwn(box)) face = box; else break;
  return face;
}

const shownTexts = (box, counts) => [box, ...findIn(box, '*')].filter(node => textNodes(node).some(text => text.data.trim()) && isSeen(node) && counts(node)).map(node => tidy(wordsIn(node)));

// What a dropdown shows as chosen, without its list: the field's own value, and each text that is drawn beside it.
function chosenText({ref}) {
  const field = deref(ref);
  if (!field) return null;
  // A list whose options have no words only holds its widget's value for the form.
  if (field.localName === 'select' && ![...field.options].some(option => option.label) && widgetFor(field)) return {value: '', texts: shownTexts(widgetFor(field), () => true), around: ''};
  // A list such as "Add filter" goes back to its blank entry, and the page shows the choice elsewhere.
  if (field.localName === 'select' && !field.value) return {value: '', texts: addedByAction().flatMap(node => shownTexts(node, other => !other.closest(MESSAGES))), around: ''};
  if (field.localName === 'select' || ariaRole(field) === 'listbox' || choicesIn(field).length) return {value: '', texts: valueOf(field).split('\n'), around: ''};
  // A list that holds the field is the list of its tags.
  const face = faceOf(field), isValue = node => !closest(node, other => !contains(other, field) && other.matches(`${POPUPS},[role=tree],label,legend`));
  const around = field.localName === 'input' ? parentOf(parentOf(field)) : null;
  return {
    value: valueOf(field), around: around && contains(face, around) ? wordsIn(around, '[role=listbox],label') : '',
    texts: shownTexts(face, isValue),
  };
}
