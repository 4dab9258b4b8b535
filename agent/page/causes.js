// Which action set off each timer and request, so that a step waits for its own work and for no other.

// The cause of the code that is running, where a timer or a reply shows it. Any other code is put down to the last action.
let running = null, repliesSeen = 0;
const currentCause = () => running || {action: activity.id, path: [], loop: null};
const isLooping = cause => Boolean(cause.loop && !cause.loop.ended);

// `path` lists the timers and requests that led here. One that has been on it `rounds` times is a poll or a clock.
function follow(key, rounds) {
  const {action, path, loop} = currentCause();
  const repeats = path.filter(each => each === key).length >= rounds;
  return {action, path: [...path.slice(-8), key], loop: repeats ? {ended: false} : loop && !loop.ended ? loop : null};
}

// The cause lasts for the promises that the callback resolves.
async function runAs(cause) {
  running = cause;
  for (let turn = 0; turn < 24; turn++) await null;
  if (running === cause) running = null;
}

// What has been seen of the timers with one callback and delay: `fired`, and `acted` if a request or new content followed.
const timerKinds = new Map();
let justFired = [];

function noteTimer(timer, callback) {
  const source = String(callback), key = timer.delay + source.slice(0, 200);
  if (timerKinds.size > 500) timerKinds.clear();
  if (!timerKinds.has(key)) timerKinds.set(key, {onlyHides: onlyHides(source)});
  const kind = timerKinds.get(key), {event} = window;
  // An idle timer is set again by any movement anywhere.
  if (/^(mouse|pointer)move$/.test(event?.type) && [window, document, document.body].includes(event.currentTarget)) kind.watchesIdle = true;
  Object.assign(timer, {kind, cause: follow(key, timer.repeats ? 0 : 2), setAt: now(), replies: repliesSeen});
}

function noteFired({kind, cause}) {
  runAs(cause);
  kind.fired = true;
  if (!isLooping(cause)) justFired = [...justFired.slice(-9), [kind, now()]];
}

// A framework renders in a later task, where the cause is lost, so whatever follows closely counts.
function noteEffect() {
  for (const [kind, at] of justFired) if (now() - at < 150) kind.acted = true;
}

// A callback that only takes something off the page, as a toast's does, can send nothing.
function onlyHides(source) {
  if (source.length > 300 || source.includes('[native code]')) return false;
  const rest = source.replace(/^\s*function\s*[\w$]*|=>|[!=]==?/g, ' ')
    .replace(/\.(hidden|className|style\.\w+)\s*=|\.(textContent|innerText|innerHTML)\s*=\s*(''|"")/g, ' @ ')
    .replace(/\.(remove|removeChild|classList\.\w+|hidePopover)\s*\(/g, ' @ ').replace(/\b(if|querySelector|getElementById)\s*\(/g, ' ');
  return rest.includes('@') && !/[\w$\].]\s*[(`]|\)\s*\(|=|\+\+|--/.test(rest);
}

// The message that last followed a failed reply, and so is about it.
let messagesShown = [], failedAt = -Infinity, messageOfFailure = null;
changeWatchers.add(records => {
  const adding = records.slice(0, 30).filter(record => record.addedNodes.length || record.type === 'characterData');
  if (running && isLooping(running)) return;
  if (adding.length) noteEffect();
  const showsMessage = ({target, addedNodes}) => (target.closest ? target : target.parentElement)?.closest(MESSAGES) ||
    [...addedNodes].slice(0, 3).some(node => node.matches?.(MESSAGES) || (node.childElementCount < 6 && node.querySelector(MESSAGES)));
  const shown = records.slice(0, 30).find(showsMessage);
  if (shown) messagesShown = [...messagesShown.slice(-9), {at: now(), replies: repliesSeen}];
  if (shown && now() - failedAt < 100) messageOfFailure = [...shown.addedNodes].find(node => node.closest) || shown.target;
});

// The timers that may yet do something, one of each sort.
function scheduledWork() {
  const work = new Map();
  for (const {kind, cause, delay, due, setAt, replies} of timers.values()) {
    if (kind.onlyHides || kind.watchesIdle || delay > 300_000) continue;
    const withMessage = messagesShown.some(shown => Math.abs(shown.at - setAt) < 100 && shown.replies === replies);
    const sort = {action: cause.action, delay, repeats: isLooping(cause), with_message: withMessage, inert: Boolean(kind.fired && !kind.acted)};
    work.set(Object.values(sort).join(), {...sort, left: Math.max(1, Math.round(due - now()))});
  }
  return [...work.values()].sort((a, b) => b.action - a.action).slice(0, 40);
}

// An idle callback runs as soon as the thread is free. A loader may chain several, and one that never ends is a clock.
const idleWork = new Map();
window.requestIdleCallback = new Proxy(window.requestIdleCallback, {
  apply(request, self, [callback, options]) {
    if (typeof callback !== 'function') return Reflect.apply(request, self, [callback, options]);
    const cause = follow(`idle ${String(callback).slice(0, 200)}`, 6);
    const id = Reflect.apply(request, self, [deadline => (idleWork.delete(id), runAs(cause), callback(deadline)), options]);
    idleWork.set(id, cause);
    return id;
  },
});
wrap(window, 'cancelIdleCallback', (_, [id]) => idleWork.delete(id));

let scriptAddedAt = -Infinity;
changeWatchers.add(records => {
  if (records.slice(0, 30).some(({addedNodes}) => addedNodes[0]?.localName === 'script' && addedNodes[0].src)) scriptAddedAt = now();
});

// Whether code is about to run, whichever action it is owed to. The browser reports a script's request a moment after its tag.
const hasCodeDue = () => now() - scriptAddedAt < 150 || [...idleWork.values()].some(cause => !isLooping(cause)) ||
  [...timers.values()].some(timer => timer.delay <= 20 && !timer.repeats && now() - timer.setAt < 1000 && !isLooping(timer.cause));

const openRequests = new Set();
// The browser reports the request for such a script, and never its end.
const sharedWorkers = new Set();

// Returns what to call as the reply, or a part of it, reaches the page's code.
function traceRequest(method, url) {
  const request = {url, cause: follow(url, 1), sentAt: now()};
  if (!isLooping(request.cause)) noteEffect();
  openRequests.add(request);
  return ok => {
    if (openRequests.delete(request)) repliesSeen++;
    if (!isRead(method) && request.cause.action === activity.id && activity.repliedAt < 0) activity.repliedAt = now();
    if (!ok && isRead(method) && !isLooping(request.cause)) failedAt = now();
    // Asking again after a failure is no poll.
    runAs(ok ? request.cause : {...request.cause, path: []});
  };
}

// A new page's scripts start in later tasks, and the browser reports their requests a moment late.
function isStarting() {
  const age = now() - performance.getEntriesByType('navigation')[0]?.domContentLoadedEventStart;
  return !activity.action && age < 1000 && (hasCodeDue() || [...openRequests].some(each => !isLooping(each.cause) && now() - each.sentAt < 150));
}

function polledNow() {
  const own = new Set([...openRequests].filter(each => !isLooping(each.cause)).map(each => each.url));
  return [...[...openRequests].map(each => each.url).filter(url => !own.has(url)), ...sharedWorkers];
}

const replyHandlers = new WeakMap();
for (const name of ['json', 'text']) {
  Response.prototype[name] = new Proxy(Response.prototype[name], {
    apply(read, reply, args) {
      const body = Reflect.apply(read, reply, args), resume = replyHandlers.get(reply);
      return resume ? body.then(value => (resume(reply.ok), value)) : body;
    },
  });
}

// A worker's own timers cannot be seen, only that it was given something and whether it has answered.
const workerPorts = new WeakSet();
// For each worker, since when it owes an answer. One that stays silent, as a logger does, is not waited for again.
const askedWorkers = new WeakMap(), ANSWER_WITHIN = 3000;
function noteHandOver(worker) {
  if (isLooping(currentCause())) return;
  activity.tally.handed++;
  const source = window.ServiceWorker && worker instanceof ServiceWorker ? navigator.serviceWorker : worker;
  if (!askedWorkers.has(source)) askedWorkers.set(source, now());
  // The step's wait began before the hand-over, and so ends sooner than this clock says.
  if (now() - askedWorkers.get(source) < ANSWER_WITHIN / 2) activity.tally.unanswered++;
  listen.call(source, 'message', noteAnswer);
}
function noteAnswer({currentTarget}) {
  askedWorkers.delete(currentTarget);
  activity.tally.unanswered = 0;
}
for (const owner of [window.Worker, window.ServiceWorker]) wrap(owner?.prototype, 'postMessage', noteHandOver);
wrap(MessagePort.prototype, 'postMessage', port => workerPorts.has(port) && noteHandOver(port));
if (window.SharedWorker) {
  window.SharedWorker = new Proxy(window.SharedWorker, {
    construct(...args) {
      const worker = Reflect.construct(...args);
      workerPorts.add(worker.port);
      sharedWorkers.add(new URL(args[1][0], document.baseURI).href);
      return worker;
    },
  });
}

// For each socket, when it was sent the action's frame that it has yet to answer. One that stays silent is not waited for again.
const askedSockets = new Map();
// The page may decode an answer, and draw it, in later tasks.
let answersBeingRead = 0;
function onAnswer({currentTarget}) {
  if (!askedSockets.delete(currentTarget)) return;
  answersBeingRead++;
  later(() => later(() => answersBeingRead--, 25), 25);
}
function awaitAnswer(socket) {
  if (!askedSockets.has(socket)) askedSockets.set(socket, now());
  for (const type of ['message', 'close']) listen.call(socket, type, onAnswer);
}
const awaitsSocket = () => answersBeingRead > 0 || [...askedSockets.values()].some(since => now() - since < ANSWER_WITHIN);

let longTasks = [];
const noteLongTasks = tasks => { longTasks = [...longTasks, ...tasks].slice(-30); };
const longTaskObserver = new PerformanceObserver(list => noteLongTasks(list.getEntries()));
longTaskObserver.observe({type: 'longtask'});

// Whether script has taken up much of the last second.
function isComputing() {
  noteLongTasks(longTaskObserver.takeRecords());
  return longTasks.reduce((sum, task) => sum + Math.max(0, Math.min(task.duration, task.startTime + task.duration - now() + 1000)), 0) > 400;
}
