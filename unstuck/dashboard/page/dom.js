// DOM helpers. Text is only ever inserted as text nodes, never as HTML.

const report = JSON.parse(document.getElementById('report').textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith('on')) node.addEventListener(name.slice(2), value);
    else if (value !== false && value !== undefined) node.setAttribute(name, value === true ? '' : value);
  }
  return put(node, ...children);
}
function put(node, ...children) {
  node.replaceChildren(...children.flat(3).filter(child => child || child === 0));
  return node;
}
function h(what, attributes = {}, ...children) {
  const [tag, ...classes] = what.split('.'), node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, attributes, children);
}
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

const spaced = name => String(name).replaceAll('_', ' ');
const percent = share => `${Math.round(share * 100)}%`;
const counted = (count, thing) => `${count} ${thing}${count === 1 ? '' : 's'}`;
const duration = seconds => seconds < 60 ? `${seconds.toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
const shortened = (text, most) => text.length <= most ? text : `${text.slice(0, most + 1).replace(/\s+\S*$/, '')} …`;
const sentence = text => text.slice(0, 1).toUpperCase() + text.slice(1);
const pairs = values => Object.entries(values || {}).map(([name, value]) => `${name}: ${value}`);
const moment = time => new Date(time).toLocaleString([], {dateStyle: 'medium', timeStyle: 'short'});
// One line of a `dl`, if it has anything to say.
const fact = (name, ...lines) => lines.flat().some(Boolean) && [h('dt', {}, name), h('dd', {}, ...lines)];
// An address may go on in the next line after a slash, and not within a word.
const breakable = address => address.split(/(?<=[/?&])/).flatMap(part => [part, h('wbr')]);
const spans = texts => texts.map(text => h('span', {}, text));
const runLink = (run, words = run) => report ? words : h('a', {href: `#/run/${run}`}, words);
const sleep = ms => new Promise(resolve => setTimeout(resolve, ms));

const STATUSES = {
  running: ['Running', 'accent'], asking: ['Needs you', 'warn'], parked: ['Parked', 'warn'], passed: ['Passed', 'good'],
  failed: ['Failed', 'bad'], needs_human: ['Needs a human', 'warn'], killed: ['Cut off', 'bad'], settled: ['Settled', 'good'], closed: ['Shell', 'soft'],
  done: ['Done', 'good'], in_doubt: ['In doubt', 'warn'], unknown: ['Unknown', 'warn'], pending: ['Pending', 'soft'], held: ['Held', 'soft'], retryable: ['Turned away', 'soft'],
};
function pill(status) {
  const [words, tone] = STATUSES[status] || [status, 'soft'];
  return h(`span.pill.${tone}`, {}, words);
}
function meter(share) {
  const bar = h('i');
  bar.style.width = percent(share);
  return h('span.meter', {'aria-hidden': 'true'}, bar);
}

function showProblem(words) {
  const line = document.getElementById('problem');
  [line.textContent, line.hidden] = [words, !words];
}

async function api(path, body) {
  const options = body ? {method: 'POST', headers: {'Content-Type': 'application/json'}, body: JSON.stringify(body)} : {};
  const reply = await fetch(`api/${path}`, options).catch(() => { throw new Error('The server has gone. `unstuck serve` shows runs that have ended.'); });
  if (!reply.ok) throw new Error(sentence(await reply.text()).replace(/\.?\n +/, '. '));
  return reply.json();
}

// The pictures of a report, or those taken from a run's own server before it stopped.
let kept = report;
const pictureAddress = (run, name) => kept?.run === run ? kept.pictures[name] : `api/runs/${run}/pictures/${name}`;
