// What a recorder's selectors add to a target, and an element's properties beyond its text.

// Selectors are spelled as Chrome's Recorder spells them.
function byRecorded(selector) {
  const [, kind, rest] = selector.match(/^(?:(text|xpath)\/)?(.*)$/s);
  try {
    return kind === 'text' ? holdersOf(rest) : bySelector(kind ? {xpath: rest} : {css: rest});
  } catch {
    return [];
  }
}

// The elements that are the only match of a recorded selector.
function recordedElements({recorded}) {
  const lone = (recorded || []).map(byRecorded).filter(found => found.length === 1).map(([element]) => element);
  return [...new Set(lone.map(element => element.matches(CONTROLS) ? element : closest(element, PRESSABLE) || element))];
}

// Recorded selectors only choose among elements that fit the target. They never replace it.
function withEvidence(found, target, verb) {
  if (!target.recorded?.length || target.nth) return found;
  const words = target.text || target.label, noted = recordedElements(target).filter(surfaceOf);
  const agreed = found.shown.filter(element => noted.some(other => other === element || contains(other, element) || contains(element, other)));
  if (agreed.length === 1) return {...found, shown: agreed};
  // Recorders name an element as the browser does, and cut long texts short.
  const hasName = element => [...namesOf(element), wordsIn(element)].some(name => normal(name) === normal(words) ||
    (!found.shown.length && words.length >= 12 && holdsWhole(name, words) && fold(name).startsWith(fold(words)) && target.recorded.includes(`text/${words}`)));
  const nameMatches = words && !agreed.length && !target.within ? noted.filter(hasName) : [];
  return nameMatches.length === 1 ? {...found, shown: nameMatches} : found;
}

const evidence = ({target}) => describeAll(recordedElements(target).filter(surfaceOf));

const READINGS = {
  text: element => isRendered(element) ? shownText(element).trim() : '',
  value: element => element.value,
  option: element => element.selectedOptions && [...element.selectedOptions].map(option => tidy(option.label)).join('\n'),
  checked: element => checkedState(element),
  editable: element => !element.matches(':disabled') && !element.readOnly,
  visible: element => isRendered(element) && element.checkVisibility({opacityProperty: true}),
  title: () => document.title,
};

function inspect({target, names}) {
  const byWords = ({shown, hidden, isNear} = match(target, target.role ? 'hover' : 'extract')) => isNear ? hidden : [...shown, ...hidden];
  const elements = !target ? [document.documentElement] : target.css || target.xpath || target.testid ? tiersFor(target, 'extract')[0]() : byWords();
  const element = elements[(target?.nth || 1) - 1];
  const read = name => name[0] === '@' ? element.getAttribute(name.slice(1))
    : name[0] === '.' ? name.slice(1).split('.').reduce((owner, key) => owner?.[key], element) : READINGS[name](element);
  const readings = element ? names.filter(name => name !== 'count').map(name => [name, read(name)?.toString() ?? null]) : [];
  return {...Object.fromEntries(readings), count: String(element ? elements.length : 0)};
}
