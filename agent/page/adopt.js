// Takes over the elements that a script's own locator found.

const adopted = new WeakMap();

// Whether a name or an address is found only as the tail of another. A capital begins a word, and a script may leave one out on purpose.
function isOnlyTail(text, words) {
  const isAddress = /^\w[^@\s]*@/.test(words);
  if (!isAddress && !/^\p{Lu}/u.test(words)) return false;
  const found = [...tidy(text).matchAll(new RegExp(escaped(tidy(words)), 'giu'))];
  return found.length > 0 && found.every(({0: own, input, index}) => /^\p{Ll}/u.test(own) && (isAddress ? /[\w.+-]/ : /\p{L}/u).test(input[index - 1] || ' '));
}

// Playwright matches part of a text, so "Unit 14" finds Units 142 and 14B, "Ann" finds Joann, and "Subscribe" finds Unsubscribe.
function misleads(element, words) {
  const wanted = fold(words), textOf = node => [...namesOf(node), node.innerText || node.textContent].join(' ');
  const holder = closest(element, node => fold(textOf(node)).includes(wanted));
  if (!holder) return false;
  const text = textOf(holder);
  if (isOnlyTail(text, words)) return true;
  const pieces = fold(text).split(wanted);
  return pieces.slice(1).every((after, index) => (/\d$/.test(wanted) && /^(\d|(\p{L}|-\p{L}{1,3})(?![\p{L}\d]))/u.test(after)) || (/^\d/.test(wanted) && /\d$/.test(pieces[index])) ||
    (/^\p{L}/u.test(wanted) && /(^|\P{L})(un|de|dis|non|in)-?$/u.test(pieces[index])));
}

// What would keep Playwright waiting wherever the element lay, or null for a verb that needs it to be reached.
function ownState(own, element, verb) {
  if (verb === 'upload' || verb === 'press') return 'ready';
  if (!isRendered(own)) return 'hidden';
  if (verb === 'fill' || verb === 'select') return element.matches(':disabled') || (verb === 'fill' && element.readOnly === true) ? 'disabled' : 'ready';
  return verb !== 'hover' && (element.matches(':disabled') || closest(element, '[aria-disabled=true]')) ? 'disabled' : null;
}

// Whether Playwright would act without waiting, on an element that has been scrolled to. Its checks are looser than ours.
function suitsPlaywright(own, element, verb) {
  const state = ownState(own, element, verb), box = own.getClientRects()[0];
  if (state) return state === 'ready' && !(/fill|select/.test(verb) && closest(element, '[aria-disabled=true]'));
  return Boolean(box) && reaches(elementAt((Math.max(box.left, 0) + Math.min(box.right, innerWidth)) / 2, (Math.max(box.top, 0) + Math.min(box.bottom, innerHeight)) / 2), element, element.contains(own) ? element : own);
}

function controlFor(own, verb) {
  const control = FITS[verb] && !own.matches(FIELDS) ? own.closest('label')?.control : own.matches(CONTROLS) ? own : closest(own, PRESSABLE);
  adopted.set(control || own, own);
  return control || own;
}

// What would keep Playwright waiting. It errs towards "ready", and touches nothing.
function stateFor(own, element, verb) {
  const state = ownState(own, element, verb);
  if (state) return state;
  const box = own.getBoundingClientRect(), hit = elementAt(box.left + box.width / 2, box.top + box.height / 2);
  if (hit) return contains(own, hit) || contains(element, hit) ? 'ready' : 'covered';
  // It is out of view, where a layer over the middle of the window would cover it once it has been scrolled to.
  const middle = elementAt(innerWidth / 2, innerHeight / 2), layer = middle && layerOf(middle, own);
  return layer && isFloating(layer) ? 'covered' : 'ready';
}

// As Playwright reads it, which trusts an input's own state over `aria-checked`.
const isSwitchedOn = element => element.checked ?? element.ariaChecked === 'true';

// The last action has set nothing going, so it loses no evidence if the next one is watched in its place.
const isAtRest = ({tally, timers, messages, added, leaving}) => !(tally.writes || tally.reads || tally.frames.length || timers.length || messages.length || added.length || leaving);

// With `start`, an element that is ready is also watched from now on, which saves the action a round trip.
// `ahead` says that the last action has yet to be judged.
function sight({found = [], verb, parts, forced, checked, look: options, start: starting, ahead, afterInput}) {
  const [own] = found, seen = {doc: documentId, look: options ? look(options) : null, kept: ahead && takeKeptLook()};
  if (found.length !== 1) return {...seen, state: own ? 'several' : null};
  if (parts.some(words => misleads(own, words))) return {...seen, state: 'misleading'};
  const element = controlFor(own, verb), isSet = checked !== null && isSwitchedOn(element) === checked;
  const native = Boolean(realHref(element) || isSubmit(element) || closest(own, NATIVE));
  const state = forced || isSet ? 'ready' : stateFor(own, element, verb), shown = describeAll([element]);
  const mayStart = starting && state === 'ready' && (!ahead || (seen.kept && isAtRest(seen.look)));
  const started = mayStart ? startAhead(starting, element) : null;
  if (started) dueAfterInput = afterInput;
  return {...seen, state, shown, aim: {handlers: handlersOf(own), native, started}};
}

function adopt({found, target, verb, parts, forced, look: options}) {
  // The locator looked in another frame.
  if (!found) return {shown: [], hidden: [], aim: null, look: options ? look(options) : null};
  const meant = found.slice(0, 40).filter(element => !parts.some(words => misleads(element, words)));
  const controls = meant.map(own => controlFor(own, verb));
  // A script that fills a hidden field does not mean the editor beside it.
  const usable = controls.filter(element => forced || verb === 'upload' || (verb === 'fill' ? isRendered(adopted.get(element)) : surfaceOf(element)));
  // Locators by role skip hidden elements.
  const hidden = usable.length ? [] : controls.length || !target ? controls : match(target, verb).hidden;
  const shown = describeAll([...new Set(usable)]);
  let aimed = null;
  if (shown.length === 1) {
    const [element] = usable;
    aimed = aim({ref: refOf(element), verb});
    aimed.suits = forced || suitsPlaywright(adopted.get(element), element, verb);
    if (forced || (aimed.suits && /hidden|disabled/.test(aimed.state))) aimed = {handlers: 1, native: true, ...aimed, state: 'ready'};
  }
  return {doc: documentId, shown, hidden: describeAll(hidden.slice(0, 10)), aim: aimed, look: options ? look(options) : null};
}

// What a script's check has looked at: a "refusal", something "new" since the action began, or something that is the
// "same". With nothing in view, its words are "gone" if the page showed them before, and otherwise it is "absent".
function subjectOfCheck({found = [], known, words, ref, checked}) {
  const shown = found.slice(0, 40).filter(isRendered), added = linesSince(known);
  if (!shown.length) return words && baseline.lines?.some(line => fold(line).includes(fold(words))) ? 'gone' : 'absent';
  const objections = messageElements().filter(each => !isUntouched(each, baseline.messages) && !['', 'good', 'plain'].includes(toneOf(each)));
  const isNew = element => {
    if (element === deref(ref) && checked !== null) return isSwitchedOn(element) !== checked;
    return shownText(element).split('\n').map(tidy).some(text => text && added.some(line => tidy(line).includes(text)));
  };
  const objects = element => element.matches(FIELDS) ? element.ariaInvalid === 'true' || activity.tally.invalid.includes(element)
    : objections.some(each => contains(each, element) || tidy(each.innerText) === tidy(element.innerText)) || (isNew(element) && colourOf(element) === 'red' && !isBadge(element));
  return shown.some(objects) ? 'refusal' : shown.some(isNew) ? 'new' : 'same';
}

const original = ref => deref(ref) && (adopted.get(deref(ref)) || deref(ref));
const inside = ({found: scopes, refs}) => refs.filter(ref => scopes.some(scope => contains(scope, deref(ref))));
