// What the page's own scripts are doing: timers, requests, handlers and changes.
// These hooks are installed before the page runs, and give the evidence that a click did or did not start something.

// Playwright's fake clock keeps the real one here, or has yet to replace it. It sets timers when it is asked the time.
const performance = window.__pwClock?.builtins?.performance || window.performance;
const later = (window.__pwClock?.builtins?.setTimeout || window.setTimeout).bind(window);
// Timers and listeners that were set before these hooks were installed are unknown.
const cameLate = document.scripts.length > 0;
const listen = EventTarget.prototype.addEventListener;
const now = () => performance.now();
const pause = ms => new Promise(resolve => later(resolve, ms));
// A test may have seeded Math.random.
const randomNumber = () => crypto.getRandomValues(new Uint32Array(1))[0];
const documentId = randomNumber().toString(36) + randomNumber().toString(36);

// Counted since the current action began.
const freshTally = () => ({writes: 0, reads: 0, stored: 0, tabs: 0, opened: 0, thrown: 0, changes: 0, handed: 0, unanswered: 0, invalid: [], polls: [], flushes: [], frames: []});
// `action` counts this document's actions, and `id` is the run's own number for the last one.
const activity = {action: 0, id: 0, epoch: 0, timer: null, leavingAt: -Infinity, repliedAt: -Infinity, framedAt: -Infinity, sockets: 0, permit: {frames: []}, tally: freshTally()};

function wrap(owner, name, before) {
  const original = owner?.[name];
  if (original) owner[name] = new Proxy(original, {apply: (f, self, args) => (before(self, args), Reflect.apply(f, self, args))});
}

const timers = new Map();
const scheduled = new Map();

// A clock or a poll schedules the same callback again and again with no action between.
function recurs(callback, delay) {
  if (window.event?.isTrusted && window.event instanceof UIEvent) return false;
  if (scheduled.size > 500) scheduled.clear();
  const key = delay + String(callback).slice(0, 80);
  const seen = scheduled.get(key);
  const again = Boolean(seen && (seen.again || seen.action === activity.action));
  scheduled.set(key, {action: activity.action, again});
  return again;
}

for (const [start, stop, repeats] of [['setTimeout', 'clearTimeout', false], ['setInterval', 'clearInterval', true]]) {
  const native = window[start];
  window[start] = function (callback, wait, ...rest) {
    if (typeof callback !== 'function') return native.call(window, callback, wait, ...rest);
    const delay = Number(wait) || 0, parent = activity.timer;
    const timer = {delay, repeats, due: now() + delay, action: parent ? parent.action : activity.action};
    timer.background = repeats || Boolean(parent?.background) || (delay > 0 && recurs(callback, delay));
    // A poll that sets its own next timer does not belong to whichever action came last.
    const byInput = window.event?.isTrusted && window.event.target instanceof Node;
    timer.permit = timer.background && !byInput ? null : parent ? parent.permit : activity.permit;
    // Whether a repeating timer has ticked without sending. One that has is flushing a queue, and is no heartbeat.
    timer.ticks = parent?.background ? parent.ticks : {count: 0, sent: false, silent: false};
    noteTimer(timer, callback);
    function fire(...args) {
      noteFired(timer);
      timer.ticks.silent = timer.ticks.count++ > 0 && !timer.ticks.sent;
      if (repeats) timer.due = now() + delay; else timers.delete(id);
      activity.timer = timer;
      try {
        return callback.apply(this, args);
      } finally {
        if (!timer.background) wake();
        // Stay set for a few microtasks, so that `await sleep()` and mutation observers see their cause.
        Promise.resolve().then().then().then().then(() => { if (activity.timer === timer) activity.timer = null; });
      }
    }
    const id = native.call(window, fire, wait, ...rest);
    if (!repeats && delay <= 1000 && /^(mouse|pointer)(enter|over)$/.test(window.event?.type)) timer.hurry = () => (window[stop](id), later(fire, 0, ...rest));
    timers.set(id, timer);
    return id;
  };
  wrap(window, stop, (_, [id]) => {
    // An interval that stops itself was waiting for something, and what it then sends is no poll.
    if (timers.get(id)?.repeats) timers.get(id).cause.loop.ended = true;
    timers.delete(id);
  });
}
wrap(window, 'requestAnimationFrame', () => { activity.framedAt = now(); });

// Milliseconds left on each one-off timer that was set at or after the given action.
function timersSince(action) {
  return [...timers.values()].filter(t => !t.background && t.action >= action).map(t => Math.max(1, Math.round(t.due - now())));
}

for (const [owner, name] of [[Storage, 'setItem'], [window.IDBObjectStore, 'put'], [window.IDBObjectStore, 'add']]) {
  wrap(owner?.prototype, name, () => { if (!activity.timer?.background) activity.tally.stored++; });
}
for (const name of ['WebSocket', 'EventSource', 'Worker', 'SharedWorker']) {
  if (window[name]) window[name] = new Proxy(window[name], {construct: (...args) => (activity.sockets++, activity.tally.opened++, Reflect.construct(...args))});
}
wrap(window, 'open', (_, [, name]) => { if (!/^_(self|top|parent)$/.test(name)) activity.tally.tabs++; });
listen.call(window, 'error', () => { activity.tally.thrown++; });
listen.call(window, 'invalid', event => { if (activity.tally.invalid.length < 10) activity.tally.invalid.push(event.target); }, true);
listen.call(window, 'beforeunload', () => { activity.leavingAt = now(); });
for (const type of ['submit', 'click']) {
  listen.call(window, type, event => later(() => {
    if (event.defaultPrevented) return;
    const source = type === 'submit' ? event.target : event.target.closest?.('a[href]:not([download])');
    if (source?.getAttribute('target') === '_blank') activity.tally.tabs++;
    else if (type === 'submit' && source.getAttribute('method') !== 'dialog') activity.leavingAt = now();
  }), true);
}

const PRESS_EVENTS = ['click', 'dblclick', 'mousedown', 'mouseup', 'pointerdown', 'pointerup', 'submit'];
const pressHandlers = new WeakMap();
const hoverHandlers = new WeakSet();
wrap(EventTarget.prototype, 'addEventListener', (target, [type]) => {
  target ??= window;
  if (PRESS_EVENTS.includes(type)) pressHandlers.set(target, (pressHandlers.get(target) || 0) + 1);
  else if (/^(mouse|pointer)(enter|over)$/.test(type)) hoverHandlers.add(target);
});

const ownHandlers = node => (pressHandlers.get(node) || 0) + PRESS_EVENTS.filter(type => node['on' + type]).length;

// How many handlers a click on the element would pass.
function handlersOf(element) {
  let count = ownHandlers(window) + ownHandlers(document);
  for (let node = element; node; node = parentOf(node)) count += ownHandlers(node) + (node.parentNode instanceof ShadowRoot ? ownHandlers(node.parentNode) : 0);
  return count;
}

// Regions that change by themselves (clocks, adverts) are left out of the state's digest.
const volatile = new Set();
// A dialog or a form is restyled many times as it slides in, and is part of the state all the same.
const WORKPLACES = 'body,input,textarea,select,dialog,[role=dialog],[role=alertdialog]';
const mayBeVolatile = node => node.childElementCount < 6 && node.textContent.length < 200 && (node.localName === 'input' || !node.matches(WORKPLACES)) && !node.querySelector(WORKPLACES);
const churn = new WeakMap();
const changeWatchers = new Set();
function noteMutations(records) {
  if (!records.length) return;
  activity.epoch++;
  const targets = new Set(records.slice(0, 200).map(r => r.type === 'characterData' ? r.target.parentElement : r.target));
  for (const target of targets) {
    if (!target || volatile.has(target)) continue;
    const seen = churn.get(target);
    const count = (seen?.action === activity.action ? seen.count : 0) + (activity.timer?.background ? 2 : 1);
    churn.set(target, {action: activity.action, count});
    if (count >= 4 && volatile.size < 100 && mayBeVolatile(target)) volatile.add(target);
    else if (!activity.timer?.background) activity.tally.changes++;
  }
  changeWatchers.forEach(watcher => watcher(records));
}
const observer = new MutationObserver(noteMutations);
const observe = root => observer.observe(root, {subtree: true, childList: true, characterData: true, attributes: true});

// The first page of a pop-up or a frame may take over the blank page's window, and this script with it.
let watchedDocument = null;
function watchDocument() {
  if (watchedDocument === document) return;
  watchedDocument = document;
  activity.epoch++;
  // Chromium skips a document's capture phase until such a listener is added, and those that the window kept do not count.
  listen.call(window, 'unstuck', () => {}, true);
  if (document.readyState === 'loading') listen.call(document, 'DOMContentLoaded', () => { activity.epoch++; observe(document); });
  else observe(document);
}
watchDocument();

const closedRoots = new WeakMap();
Element.prototype.attachShadow = new Proxy(Element.prototype.attachShadow, {
  apply(attach, host, args) {
    const root = Reflect.apply(attach, host, args);
    if (root.mode === 'closed') closedRoots.set(host, root);
    activity.epoch++;
    return root;
  },
});

// True when nothing is scheduled that could change the page within a few seconds.
function isIdle() {
  if (cameLate || window.__pwClock || document.readyState !== 'complete' || activity.sockets || now() - activity.framedAt < 200) return false;
  if (timersSince(activity.action).some(left => left < 15000)) return false;
  if ([...timers.values()].some(t => t.due - now() < 3000) || document.querySelector('meta[http-equiv=refresh i]')) return false;
  return !document.getAnimations().some(a => a.playState === 'running' && Number.isFinite(a.effect?.getComputedTiming().endTime));
}

// Seconds until the first timer of any kind.
const dueIn = () => [...timers.values()].reduce((soonest, t) => Math.min(soonest, (t.due - now()) / 1000), 1e9);

const waiters = new Set();
// Since the last look or wait. It may happen while the call that would wait for it is on its way.
let hasStirred = false;
function wake() {
  hasStirred = true;
  waiters.forEach(done => done());
}
changeWatchers.add(wake);
listen.call(window, 'DOMContentLoaded', wake, true);

// Resolves when the page changes, has been parsed or has run a timer that does not recur, or after `ms`.
function nextChange({ms}) {
  return new Promise(resolve => {
    const done = () => { waiters.delete(done); hasStirred = false; resolve(null); };
    if (hasStirred) return done();
    waiters.add(done);
    later(done, ms);
  });
}
