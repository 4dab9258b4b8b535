// What an extension's tactic or widget driver sees of the page.

function areas({ref, css}) {
  const outer = deref(ref), found = all(css).filter(element => isSeen(element) && (!ref || (outer && outer !== element && contains(outer, element))));
  return found.slice(0, 500).map(areaOf);
}

const areaOf = element => ({
  element: describeAll([element])[0], text: tidy(shownText(element)),
  attributes: Object.fromEntries([...element.attributes].map(({name, value}) => [name, value])),
});

// The first of the selectors that matches the element or something around it, with what it matches.
function widgetAround({ref, selectors}) {
  const css = deref(ref) && selectors.find(each => closest(deref(ref), each));
  return css ? [css, areaOf(closest(deref(ref), css))] : null;
}

// A widget with a driver needs no role. It is named as a field is, or by a caption within it.
function drivenWidgets(selectors, words) {
  const widgets = selectors.flatMap(all), captions = withText(words);
  return [...named(widgets, words), ...widgets.filter(widget => captions.some(caption => contains(widget, caption)))];
}
