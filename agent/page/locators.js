// Takes a call by way of a script's own locator: the other end of the selector engine in scripts/selector_engine.py.

const dispatch = EventTarget.prototype.dispatchEvent, {CustomEvent} = window;
let located = [];

listen.call(window, 'unstuck:element', event => { located.push(event.composedPath()[0]); }, true);
listen.call(window, 'unstuck:call', ({detail}) => {
  const [name, options, until] = JSON.parse(detail), found = located;
  located = [];
  dispatch.call(window, new CustomEvent('unstuck:reply', {detail: `[${answerAtOnce(name, {...options, found}, until)}]`}));
}, true);
