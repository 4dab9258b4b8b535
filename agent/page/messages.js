// The page's messages, and the evidence that one is an error: its role, its field's state or its colour.
// A class name only says where to look.

const LIVE = '[role=alert],[role=status],[aria-live=assertive]';
const MESSAGES = `${LIVE},[aria-invalid=true],[class*=error i],[class*=danger],[class*=invalid],[class*=toast],[class*=snackbar],` +
  '[class*=flash],[class*=notif],[class*=alert],[class*=success],[class*=warning],[id*=error i],output[aria-label*=error i]';
const ENTRY_FIELDS = 'input:not([type=hidden],[type=submit],[type=button],[type=reset],[type=image],[type=checkbox],[type=radio]),textarea,select';

const messageElements = perEpoch(() => all(MESSAGES).slice(0, 200).filter(element =>
  !element.matches(`html,body,form,main,${PRESSABLE}`) && element.textContent.length < 600 && !element.querySelector(FIELDS) && isSeen(element)));

const hues = new Map();
let palette;

// "red", "amber", "green", "other", or nothing for a grey. A canvas reads every notation of a colour.
function hueOf(colour) {
  if (!hues.has(colour)) {
    palette ??= new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    palette.clearRect(0, 0, 1, 1);
    palette.fillStyle = colour;
    palette.fillRect(0, 0, 1, 1);
    const [r, g, b, alpha] = palette.getImageData(0, 0, 1, 1).data, high = Math.max(r, g, b), low = Math.min(r, g, b);
    const isGrey = !alpha || high - low < 10 || (high - low) / (255 - Math.abs(high + low - 255)) < 0.3;
    const angle = Math.atan2(Math.sqrt(3) * (g - b), 2 * r - g - b) * 180 / Math.PI;
    hues.set(colour, isGrey ? '' : angle > -25 && angle < 17 ? 'red' : angle >= 17 && angle < 62 ? 'amber' : angle > 75 && angle < 175 ? 'green' : 'other');
  }
  return hues.get(colour);
}

// The hue that sets the element apart from the page's ordinary text, in itself or in its icon.
function colourOf(element) {
  const ordinary = styleOf(document.body).color;
  for (const node of [element, ...[...element.querySelectorAll('*')].slice(0, 8).filter(each => !each.closest(PRESSABLE))]) {
    const style = styleOf(node), border = parseFloat(style.borderLeftWidth) ? style.borderLeftColor : '';
    const hue = [style.backgroundColor, style.color, border].filter(each => each && each !== ordinary).map(hueOf).find(Boolean);
    if (hue) return hue;
  }
  return '';
}

// A word or two on a patch of colour, or anything in a row of data, describes a record.
function isBadge(element) {
  if (closest(element, LIVE)) return false;
  const row = closest(element, 'tr,[role=row]'), style = styleOf(element);
  if (row && !row.querySelector(ENTRY_FIELDS) && row.children.length > 1) return true;
  const isPatch = style.backgroundColor !== 'rgba(0, 0, 0, 0)' && (style.display.startsWith('inline') || element.offsetWidth < 160);
  return isPatch && tidy(element.innerText).split(' ').length < 4;
}

// As "Danger zone" is, over the form that deletes.
const isPanelTitle = element => element.matches(`${HEADINGS},[class*=header]`) && !closest(element, `${LIVE},${DIALOGS}`) &&
  tidy(element.innerText).split(' ').length < 4 && Boolean(element.nextElementSibling?.querySelector(`form,${FIELDS}`));

// "good", "bad", "suspect" where the marks fall short of either, "plain", or nothing for what is no message.
function toneOf(element) {
  if (element.matches(FIELDS)) return element.ariaInvalid === 'true' ? 'bad' : '';
  // A utility class such as aria-invalid:ring names a state that the element need not be in.
  const marks = [...element.classList, element.id, element.localName === 'output' && element.ariaLabel || ''].filter(name => !/[:[]|no-?error/i.test(name)).join(' ');
  const hinted = /error|invalid|danger/i.test(marks), isAlert = element.matches('[role=alert],[aria-live=assertive]');
  const announced = element.matches(LIVE) || /alert|toast|snackbar|flash|notif/.test(marks);
  const isMessage = hinted || announced || /success/.test(marks);
  if (!(isMessage || /warn/.test(marks)) || isBadge(element) || isPanelTitle(element)) return '';
  const colour = colourOf(element);
  if (!isMessage) return colour === 'amber' ? 'plain' : '';
  if (/success/.test(marks) || (colour === 'green' && !hinted)) return 'good';
  if (colour === 'red' || (isAlert && hinted)) return 'bad';
  // Toasts are alerts whatever they say.
  const isBareAlert = isAlert && !colour && !/info|warn/.test(marks) && !closest(element, isFloating);
  return isBareAlert ? 'alert' : hinted ? 'suspect' : 'plain';
}

const fieldKey = field => hash(field.getAttribute('name') || field.id || field.placeholder || field.ariaLabel || field.type);
const shownFields = scope => [...scope ? scope.querySelectorAll(ENTRY_FIELDS) : all(ENTRY_FIELDS)].slice(0, 300).filter(field => field.checkVisibility());

// The field that a message is about.
function fieldOf(element) {
  if (element.matches(FIELDS)) return element;
  const id = element.id && CSS.escape(element.id);
  const described = id && all(`[aria-errormessage~="${id}"],[aria-describedby~="${id}"]`).find(each => each.matches(FIELDS));
  const box = [...lineage(element)].slice(1, 4).find(node => node.querySelector(ENTRY_FIELDS));
  return described || (box && !box.matches(`body,main,form,${DIALOGS}`) && shownFields(box).length === 1 ? shownFields(box)[0] : null);
}

function ownMessage(field) {
  const linked = name => (field.getAttribute(name) || '').split(' ').map(id => field.getRootNode().getElementById(id)).filter(each => each && isSeen(each));
  const [error] = [...linked('aria-errormessage'), ...linked('aria-describedby').filter(each => toneOf(each) || colourOf(each) === 'red')];
  return tidy(error?.innerText) || field.validationMessage || '';
}

// What the form of a disabled control says in red of a value that the task has entered.
function refusedEntry(control) {
  const form = closest(control, `form,${DIALOGS}`) || document.body;
  for (const {field, name} of held.values()) {
    if (!contains(form, field) || !isSeen(field)) continue;
    const box = [...lineage(field)].slice(1, 4).findLast(node => !contains(node, form) && shownFields(node).length === 1);
    const isWorded = node => !node.childElementCount && !node.closest(`label,${PRESSABLE}`) && /\p{L}{2}/u.test(node.textContent);
    const red = [...box?.querySelectorAll('*') ?? []].slice(0, 40).find(node => isWorded(node) && isSeen(node) && colourOf(node) === 'red');
    const said = (field.ariaInvalid === 'true' && ownMessage(field)) || tidy(red?.innerText);
    if (said) return `${name || 'A field'}: ${said.slice(0, 200)}`;
  }
  return '';
}

function asMessage(element, tone) {
  const field = tone === 'good' || tone === 'plain' ? null : fieldOf(element), name = field ? namesOf(field)[0] || 'A field' : '';
  const form = closest(element, `form,${DIALOGS}`) || (field && (closest(field, 'fieldset,section,main') || document.body));
  const fields = form ? shownFields(form) : [];
  return {
    text: (field === element ? ownMessage(field) || 'it is marked invalid' : tidy(element.innerText)).slice(0, 200), tone, field: name,
    form: fields.map(fieldKey), blank: fields.length > 0 && fields.every(each => each.localName === 'select' || !each.value),
    in_dialog: Boolean(closest(element, DIALOGS)), warns: tone === 'plain' && (colourOf(element) === 'amber' || element.matches('[class*=warn i]')),
  };
}

function newMessages() {
  const toned = messageElements().filter(element => !isUntouched(element, baseline.messages)).slice(0, 40).map(element => [element, toneOf(element)]);
  return toned.filter(([, tone]) => tone).slice(0, 12).map(each => asMessage(...each)).filter(message => /\p{L}{2}/u.test(message.text));
}

// What a database driver or a crash prints into a page, beside whatever else the server's script says.
const PRINTED_ERROR = /\b(mysqli?|pg|oci|odbc|sqlsrv|mssql)_\w+\(\) ?[:[]|SQLSTATE\[\w+\]|\b(PDO|Sql|SQL|mysqli_sql_)[Ee]xception\b|\bORA-\d{5}\b|error in your SQL syntax|OLE DB Provider for .{1,40} error|WordPress database error|\b(Fatal|Parse) error(?=: .{1,400} on line \d)|Traceback \(most recent call last\)/;
const printedError = perEpoch(() => {
  const found = PRINTED_ERROR.exec(pageText())?.[0];
  // A log shows such lines as its data, among others. A block that begins with one is the error itself.
  const isData = node => isRecord(node) || node.matches('code,blockquote') || (node.matches('pre') && !node.textContent.trim().split('\n')[0].includes(found));
  const isPrinted = found && holdersOf(found).some(holder => !closest(holder, isData));
  return isPrinted ? tidy(pageText().split('\n').find(line => line.includes(found))).slice(0, 200) : '';
});

// The lines that the action has brought. `known` has the hashes of those of the document before this one.
function linesSince(known) {
  const before = new Set(baseline.lines ? baseline.lines.map(hash) : known);
  return steadyLines().filter(line => !before.has(hash(line)));
}

// A landmark is also used for a drawer or a message. A menu has links.
const isInMenu = node => node.closest(NAVIGATION)?.querySelectorAll('a[href]').length > 1;
const huesAround = holder => [holder, holder.parentElement].filter(node => node && node.childElementCount < 4 && node !== document.body).map(colourOf);

function* firstTexts(most) {
  for (const root of roots()) {
    const walker = document.createTreeWalker(root === document ? document.body : root, NodeFilter.SHOW_TEXT);
    while (most-- > 0 && walker.nextNode()) yield walker.currentNode;
  }
}

// A form that has come back may mark a field by its colour alone. Where all are red, that is the site's style.
function redFields() {
  const fields = baseline.lines ? [] : shownFields(), red = fields.filter(field => field.value && colourOf(field) === 'red');
  return red.length < fields.length ? red.slice(0, 4).map(field => ({...asMessage(field, 'bad'), text: field.title || 'it is marked in red', is_weak: true})) : [];
}

// The new text that has no markup of a message.
function unmarkedMessages({known}) {
  if (!document.body || (!baseline.lines && !known)) return [];
  const lines = linesSince(known), added = lines.join('\n'), found = new Set();
  const kept = new Set(steadyLines()), replaced = baseline.lines?.filter(line => !kept.has(line)) ?? [];
  for (const node of added ? firstTexts(5000) : []) {
    if (found.size >= 40) break;
    const holder = node.parentElement || node.parentNode.host;
    // Preformatted text has several lines in one node.
    const text = node.data.split('\n').map(line => line.trim()).find(line => holder.localName === 'pre' && lines.includes(line)) ?? tidy(node.data);
    if (text.length < 4 || !added.includes(text) || holder.closest(`${UNREAD},${PRESSABLE},label`) || isInMenu(holder)) continue;
    // Its line is new only by a neighbour, such as a total that has changed.
    if (!lines.includes(text) && replaced.some(line => line.includes(text))) continue;
    if (isSeen(holder) && !isBadge(holder) && ![...lineage(holder)].slice(0, 2).some(isPanelTitle)) found.add(holder);
  }
  const toneAround = holder => ({red: 'bad', green: 'good'})[huesAround(holder).find(hue => hue === 'red' || hue === 'green')] || '';
  return [...[...found].filter(holder => holder !== document.body).map(holder => ({...asMessage(holder, toneAround(holder)), is_weak: window !== top})), ...redFields()];
}

// The button of the page's only form, if that has nothing to fill in. Such a page asks a question.
function askingButton() {
  const [form, ...others] = all('form').filter(each => each.getAttribute('method')?.toLowerCase() === 'post' && isRendered(each) && !closest(each, `${NAVIGATION},header`));
  const button = form && !others.length && !shownFields(form).length && !closest(form, isRecord) && findIn(form, PRESSABLE).find(each => isSubmit(each) && isSeen(each));
  return (button && namesOf(button)[0]) || '';
}

// A sentence in amber or red that comes before the element, in its form or dialog.
function warningBefore({ref}) {
  const element = deref(ref), scope = element && (closest(element, DIALOGS) || closest(element, 'main') || document.body);
  if (!scope) return '';
  const nodes = findIn(scope, '*'), before = nodes.slice(0, Math.max(0, nodes.indexOf(element)));
  const isSentence = node => textNodes(node).some(text => tidy(text.data).split(' ').length > 3);
  const isWarning = node => !node.closest(`${UNREAD},${PRESSABLE},label`) && !isInMenu(node) && isSeen(node) && huesAround(node).some(hue => hue === 'red' || hue === 'amber');
  return tidy(before.filter(node => isSentence(node) && !contains(node, element)).slice(-200).findLast(isWarning)?.innerText).slice(0, 160);
}
