// One cheap look at the page: a digest of its state, its messages, and whether a condition holds.

const SKETCH_SIZE = 32;

function hash(text) {
  let sum = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) sum = Math.imul(sum ^ text.charCodeAt(i), 0x01000193);
  return sum >>> 0;
}

const pageText = perEpoch(() => document.body ? shownText(document.body) : '');
const steadyLines = perEpoch(() => {
  let text = pageText();
  for (const element of volatile) {
    if (!element.isConnected) volatile.delete(element);
    else if (element.innerText) text = text.replace(element.innerText, '');
  }
  return text.split('\n').map(line => line.trim()).filter(Boolean);
});
// The smallest hashes of the lines: enough to estimate how much two pages share.
const sketch = perEpoch(() => [...new Set(Uint32Array.from(steadyLines(), hash).sort())].slice(0, SKETCH_SIZE));
const textDigest = perEpoch(() => hash(steadyLines().join('\n')));

function formState() {
  const values = all('input,textarea,select').map(field => field.type === 'password' ? Boolean(field.value) : field.type === 'hidden' ? '' : `${field.value}${field.checked}${field.disabled}`);
  const states = all('[aria-pressed],[aria-checked],[aria-expanded],[aria-selected],button:disabled').map(e => `${e.ariaPressed}${e.ariaChecked}${e.ariaExpanded}${e.ariaSelected}`);
  return `${values}${states}`;
}

const snapshot = elements => new Map(elements.map(element => [element, {nodes: textNodes(element), text: element.textContent}]));
function isUntouched(element, earlier) {
  const seen = earlier.get(element), nodes = seen && textNodes(element);
  return Boolean(seen) && seen.text === element.textContent && nodes.every((node, i) => node === seen.nodes[i]);
}

// What the page showed when the action began: only what differs from this can be its effect.
let baseline = {lines: null, messages: new Map(), holders: new Map()};
changeWatchers.add(() => {
  for (const earlier of [baseline.holders, baseline.messages]) {
    if (earlier.size < 20) for (const element of earlier.keys()) if (!isSeen(element)) earlier.delete(element);
  }
});

function begin({text, id = -1}) {
  if (!activity.action++) noteStandingMenus();
  activity.id = id;
  // The previous step still needs to know which requests the page's timers sent.
  activity.tally = {...freshTally(), earlierPolls: activity.tally.polls};
  activity.leavingAt = activity.repliedAt = -Infinity;
  dueAfterInput = keptLook = null;
  baseline = {lines: steadyLines(), messages: snapshot(messageElements()), holders: snapshot(text ? showing(text) : []), text};
}

// A message may come and go between two looks.
changeWatchers.add(records => {
  if (!baseline.text) return;
  const wanted = fold(baseline.text), says = node => node.textContent?.length < 600 && fold(node.textContent).includes(wanted);
  const added = records.slice(0, 200).flatMap(record => [...record.addedNodes].slice(0, 5)).filter(says).map(node => node.closest ? node : node.parentElement);
  const message = added.map(node => node?.isConnected && (node.closest(MESSAGES) || node.querySelector(MESSAGES))).find(node => node && says(node) && isSeen(node));
  const line = message?.innerText?.split('\n').map(fold).find(each => each.includes(wanted));
  if (line) baseline.flashed = line;
});

function addedLines() {
  if (!baseline.lines) return steadyLines().length <= 12 ? steadyLines().map(line => line.slice(0, 200)) : [];
  if (baseline.lines === steadyLines()) return [];
  const before = baseline.known ??= new Set(baseline.lines);
  return steadyLines().filter(line => !before.has(line)).slice(0, 12).map(line => line.slice(0, 200));
}

// The elements in which a person can read the text.
function showing(text) {
  const wanted = fold(text);
  const values = all('input[type=submit],input[type=button],input[readonly],textarea[readonly]').filter(input => fold(input.value).includes(wanted));
  return [...holdersOf(text).slice(0, 200).filter(holder => isRendered(holder) && fold(shownText(holder)).includes(wanted) && !holder.isContentEditable), ...values].filter(isSeen);
}

function sighting(text) {
  const holders = showing(text), fresh = holders.filter(holder => !isUntouched(holder, baseline.holders));
  const lineOf = holder => fold(holder.value || shownText(closest(holder, node => styleOf(node).display !== 'inline') || holder).split('\n').find(line => fold(line).includes(fold(text))) || text);
  const box = fresh[0] && [...lineage(fresh[0])].slice(0, 3).findLast(node => node.textContent.length < 400 && !node.closest('tr,[role=row]') && !node.querySelector('tr,[role=row]'));
  const beside = box ? shownText(box).split('\n').map(tidy).filter(line => line && !baseline.lines?.includes(line)) : [];
  return {count: holders.length, fresh: fresh.length, lines: (fresh.length ? fresh : holders).slice(0, 5).map(lineOf), beside, flashed: text === baseline.text && baseline.flashed};
}

// Another origin's sheet cannot be read, and counts as one rule.
function styleRules() {
  let count = 0;
  for (const sheet of document.styleSheets) {
    if (sheet.href && !sheet.href.startsWith(`${location.origin}/`)) count++;
    else try { count += sheet.cssRules.length; } catch { /* It failed to load. */ }
  }
  return count;
}

const refreshesSoon = () => parseFloat(all('meta[http-equiv=refresh i]').find(each => !each.closest('noscript'))?.content) <= 5;

let lookedAt = 0;

function look({text, gone, keys, release} = {}) {
  // Text can come and go by style alone, which no observer sees.
  if (now() - lookedAt > 250) activity.epoch++;
  lookedAt = now();
  hasStirred = false;
  const {tally} = activity, heading = all('h1,h2').slice(0, 10).find(isRendered);
  const passwords = all('input[type=password]').filter(isSeen);
  const signIn = passwords.length === 1 && closest(passwords[0], node => node.querySelector('button,[type=submit],[role=button]'));
  return {
    doc: documentId, url: location.href, loaded: performance.getEntriesByType('navigation')[0]?.name || location.href, title: document.title, heading: tidy(heading?.innerText).slice(0, 120),
    digest: hash(`${location.href}${textDigest()}${formState()}`), content: textDigest(), sketch: sketch(), size: pageText().length,
    subject: all('h1,h2,h3').slice(0, 12).filter(each => isRendered(each) && !each.closest(DIALOGS)).map(each => tidy(each.textContent).slice(0, 80)).join(' | '),
    passwords: passwords.length, styles: styleRules(),
    password_buttons: signIn ? [...signIn.querySelectorAll('button,[type=submit],[role=button]')].slice(0, 6).map(button => namesOf(button)[0] || '') : [],
    loading: document.readyState === 'loading', idle: isIdle(), refreshes: refreshesSoon(), due_in: dueIn(), leaving: now() - activity.leavingAt < 300,
    notices: messageElements().slice(0, 20).map(element => tidy(element.innerText).slice(0, 200)), messages: newMessages(), added: addedLines(), timers: timersSince(activity.action),
    scheduled: scheduledWork(), polled: polledNow(), computing: isComputing(), awaits_socket: awaitsSocket(), starting: isStarting(),
    tally: {...tally, invalid: tally.invalid.map(field => `${namesOf(field)[0] || field.name}: ${field.validationMessage}`)},
    text: text ? sighting(text) : null, gone: gone ? showing(gone).length : 0,
    printed_error: printedError(), mistaken: mistakenRecord(), declined, ignores_reply: changedAt < activity.repliedAt,
    held: keys ? readHeld({keys}) : {}, held_frames: activity.permit.frames, lag: copyLag(), landed: release ? disarm() : null,
  };
}

// A script's field is looked at as soon as its value is in, though the script may be slow to make its next call.
let dueAfterInput = null, keptLook = null;
listen.call(window, 'input', () => {
  const options = dueAfterInput;
  if (options) later(() => { if (dueAfterInput === options) [keptLook, dueAfterInput] = [look(options), null]; });
}, true);

function takeKeptLook() {
  const kept = keptLook;
  dueAfterInput = keptLook = null;
  return kept;
}

// A look after the tasks that an action queued, such as a form's submission, have run. One at a page that is still being
// parsed would lay it out for nothing, so that gets a moment to end.
async function lookAfter(options) {
  if (document.readyState === 'loading') await Promise.race([pause(100), new Promise(resolve => listen.call(document, 'DOMContentLoaded', resolve))]);
  await pause(0);
  return takeKeptLook() || look(options);
}
const wholeText = () => pageText();

// Every piece of text in view with its box, so that secrets can be masked without being sent to the page.
function textBoxes() {
  const boxes = [];
  const add = (text, box) => box.width && box.bottom > 0 && box.top < innerHeight && boxes.push([text, box.left, box.top, box.right, box.bottom]);
  // A null stands for what is to be masked whatever it says.
  all('input:not([type=password]),textarea,select').forEach(field => add(field.value && isPrivateField(field) ? null : field.value, field.getBoundingClientRect()));
  all('[placeholder]').forEach(field => add(field.getAttribute('placeholder'), field.getBoundingClientRect()));
  for (const root of roots()) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), blocks = new Set();
    for (let node; (node = walker.nextNode());) if (node.data.trim()) blocks.add(node.parentElement || root.host);
    for (const block of blocks) {
      // Words may be split over inline children, so each block is read whole, with its parent when that is short.
      const parent = block.parentElement, whole = parent && styleOf(block).display === 'inline' && parent.textContent.length < 300 ? parent : block;
      if (whole.matches(UNREAD)) continue;
      if (whole.textContent.length < 300 && whole !== document.body) { add(whole.textContent || wordsIn(whole), whole.getBoundingClientRect()); continue; }
      for (const node of textNodes(whole)) {
        const range = new Range();
        range.selectNode(node);
        add(node.data, range.getBoundingClientRect());
      }
    }
  }
  return boxes;
}

const volatileBoxes = () => [...volatile].map(element => element.getBoundingClientRect()).map(box => [box.left, box.top, box.right, box.bottom]);
