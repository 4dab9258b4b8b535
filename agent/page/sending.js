// What the page sends, and which action made it do so. The firewall decides on HTTP requests, but it cannot see socket
// frames, nor tell a timer that recovery's click set from one that the task's did. Those two are enforced here.

// A frozen worker may resume mid-action after another worker has taken its job, so the page refuses to send.
let fence = Infinity;
const wallClock = Date.now.bind(Date);
const fenceAt = time => { fence = time; };
for (const type of ['pointerdown', 'mousedown', 'pointerup', 'mouseup', 'click', 'keydown', 'keyup', 'change', 'drop', 'submit']) {
  listen.call(window, type, event => { if (wallClock() > fence) { event.preventDefault(); event.stopImmediatePropagation(); } }, true);
}

// `lasting` says that the action's timers stay restricted after the next permit has come.
function setPermit({restricted, lasting}) {
  activity.permit = {restricted, lasting, frames: []};
}
// From now on the permit's timers can send nothing. Resolves once the writes that were begun under it have been decided.
async function endPermit() {
  const {begun = [], ...permit} = activity.permit, deadline = now() + 3000;
  activity.permit = permit;
  const isOpen = ({url, at}) => now() - at < 500 || [...openRequests].some(each => each.url === url);
  while (begun.some(isOpen) && now() < deadline) await pause(20);
}
const outlivedPermit = () => Boolean(activity.timer?.permit?.lasting) && activity.timer.permit !== activity.permit;
const isForbidden = () => wallClock() > fence || outlivedPermit();

// "task" for a timer that one of the task's own actions set, "background" for a repeating one, or nothing.
function sender() {
  const {timer} = activity;
  return !timer || timer.permit?.lasting ? '' : timer.background ? 'background' : 'task';
}
const senders = new Map();
const senderOf = ({url}) => senders.get(url) || '';

const absolute = url => { try { return new URL(url, document.baseURI).href.split('#')[0]; } catch { return String(url); } };
const isRead = method => /^(get|head)$/i.test(method || 'get');
const withLast = (list, item) => [...list.slice(-20), item];

function noteRequest(method, address) {
  const url = absolute(address), {timer, tally} = activity;
  if (senders.size > 100) senders.clear();
  senders.set(url, sender());
  if (isRead(method)) { tally.reads += !timer?.background; return; }
  if (isForbidden()) throw new TypeError('Failed to fetch');
  if (activity.permit.restricted && !timer?.background) activity.permit.begun = withLast(activity.permit.begun || [], {url, at: now()});
  if (!timer?.background) { tally.writes++; return; }
  tally.polls = withLast(tally.polls, url);
  if (timer.ticks.silent) tally.flushes = withLast(tally.flushes, url);
  timer.ticks.sent = true;
}

// The browser does not report a reply as finished, nor keep its body, until somebody has read it.
function drain(reply, method) {
  const headers = reply.headers, type = headers.get('content-type');
  const small = headers.has('content-length') ? headers.get('content-length') < 1e6 : /json|html|plain/.test(type);
  // A write's reply is judged whole, however large.
  if (small || !(isRead(method) || /event-stream/.test(type))) reply.clone().arrayBuffer().catch(() => {});
  return reply;
}
window.fetch = new Proxy(window.fetch, {
  apply(fetch, self, args) {
    const method = args[1]?.method || args[0]?.method;
    try { noteRequest(method, args[0]?.url || args[0]); } catch (error) { return Promise.reject(error); }
    const resume = traceRequest(method, absolute(args[0]?.url || args[0]));
    const onReply = reply => (replyHandlers.set(reply, resume), resume(reply.ok), drain(reply, method));
    return Reflect.apply(fetch, self, args).then(onReply, error => { resume(false); throw error; });
  },
});
const opened = new WeakMap();
wrap(XMLHttpRequest.prototype, 'open', (request, [method, url]) => opened.set(request, [method, url]));
wrap(XMLHttpRequest.prototype, 'send', request => {
  const [method, url] = opened.get(request) || [];
  noteRequest(method, url);
  const resume = traceRequest(method, absolute(url)), ended = new AbortController(), first = {capture: true, signal: ended.signal};
  for (const type of ['readystatechange', 'load', 'loadend']) {
    listen.call(request, type, () => {
      if (request.readyState === XMLHttpRequest.DONE || type === 'loadend') resume(request.status > 0 && request.status < 400);
      if (type === 'loadend') ended.abort();
    }, first);
  }
});
wrap(Navigator.prototype, 'sendBeacon', (_, [url]) => noteRequest('post', url));
wrap(HTMLFormElement.prototype, 'submit', () => { if (isForbidden()) throw new TypeError('Failed to submit'); });
listen.call(window, 'submit', event => { if (outlivedPermit()) event.preventDefault(); }, true);

// A heartbeat, or an answer to the server's own message, is not the action's doing.
function isUnpromptedFrame() {
  const {timer} = activity;
  if (window.event instanceof MessageEvent && window.event.target instanceof WebSocket) return true;
  if (sender() !== 'background' || timer.ticks.silent) return false;
  return timer.ticks.sent = true;
}
WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
  apply(send, socket, args) {
    const {permit, tally} = activity;
    if (!isUnpromptedFrame()) {
      if (isForbidden()) return undefined;
      if (permit.restricted && !(permit.lasting && sender() === 'task')) return void permit.frames.push(socket.url);
      tally.frames = withLast(tally.frames, socket.url);
      awaitAnswer(socket);
    }
    return Reflect.apply(send, socket, args);
  },
});
