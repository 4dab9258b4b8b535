// The browser's own classes and DOM members, taken before the page can hide them with its own.

const {Array, CSS, DataTransfer, Element, Event, Intl, JSON, Map, Math, Node, NodeFilter, Number, Object, Promise, Proxy, Range, Reflect, RegExp, Set, ShadowRoot, String, URL, WeakMap, WeakRef,
  WeakSet, XPathResult, getComputedStyle} = window;

// A symbol under which every node has this member. Frames share it, since a node may come from another window.
function nativeMember(name) {
  const symbol = Symbol.for(`unstuck.${name}`);
  for (const {prototype} of [Node, Element, HTMLElement, SVGElement, MathMLElement, CharacterData, Text, Document, DocumentFragment, DOMTokenList, Range]) {
    const member = Object.getOwnPropertyDescriptor(prototype, name);
    if (member) Object.defineProperty(prototype, symbol, {...member, enumerable: false});
  }
  return symbol;
}
