// What Python may call.

// Finds a target and, when there is just one match, aims at it: a healthy step needs no second round trip.
function locate({target, verb, start: starting, ...options}) {
  const found = find({target, verb});
  const aimed = found.shown?.length === 1 && !['extract', 'table'].includes(verb) ? aim({ref: found.shown[0].ref, verb}) : null;
  const seen = look(options);
  if (starting && aimed?.state === 'ready' && !found.added) aimed.started = startAhead(starting, deref(found.shown[0].ref));
  return {...found, aim: aimed, look: seen};
}

// Every frame gets this call, and only the element's own frame knows its ref.
function start({id, text, ref, guarded, key, submits, lines, drawing, accepts} = {}) {
  begin({text, id});
  checkConfirms(Boolean(accepts));
  const isHere = Boolean(deref(ref));
  if (isHere && key) hold({ref, key});
  return {
    was: isHere && key && deref(ref).type !== 'password' ? held.get(key).reading?.slice(0, 200) : '',
    ready: isHere && (!guarded || arm({ref, submits})), form: submits ? formValues() : [], fields: shownFields().map(fieldKey),
    lines: lines && baseline.lines.length < 500 ? baseline.lines.map(hash) : null, drawing: drawing && drawSafely(drawing),
  };
}

// As `start`, for a call that has only just found the element.
function startAhead(options, element) {
  if (document.readyState === 'loading') return null;
  const ref = refOf(element);
  return {id: options.id, ...start({...options, ref: options.key && ref, drawing: options.drawing && {...options.drawing, ref}})};
}

const CALLS = {
  adopt, aim, areas, arm, askingButton, bareSpot, blocker, blur, boxOf, boxesOf, calendar, choose, chosenText, contents, controlAt, controls, dateHints, deref, disarm, drawSafely, endPermit, evidence, extract,
  fieldFacts, find, focusedElement, handlers, hoverables, inside, inspect, keepEnterLocal, layoutDigest, locate, look, lookAfter, marked, nextChange, nextFrames, noteDrawn, noteTooltips,
  openBranch, openOptions, openedEditor, openedPopup, original, pageHeight, passThrough, paste, placeOf, readGrid, readTooltip, reading, recordWords, refOf, refocus, saveBlob, saysOpen, scrollAcross, scrollList,
  scrollListTo, scrollOffset, scrollPage, segments, senderOf, setPermit, setValue, sight, spotBeside, start, startRecording, staysOpen, subjectOfCheck, surroundings, survey, takeFocus,
  textBoxes, textIn, throughFrame, unlabelled, unmarkedMessages, virtualLists, volatileBoxes, warningBefore, waysTo, whatIsAt, wholeText, widgetAround,
};

function perform(name, options, until) {
  watchDocument();
  if (until) fenceAt(until);
  return CALLS[name](options);
}

function replyOf(result, ...thrown) {
  const own = Array.prototype.toJSON;
  delete Array.prototype.toJSON;
  try { return JSON.stringify([documentId, result ?? null, ...thrown]); } finally { if (own) Array.prototype.toJSON = own; }
}

async function answer(name, options, until) {
  try { return replyOf(await perform(name, options, until)); } catch (error) { return replyOf(null, `${name}: ${error}`); }
}

// For a call that waits for nothing.
function answerAtOnce(name, options, until) {
  try { return replyOf(perform(name, options, until)); } catch (error) { return replyOf(null, `${name}: ${error}`); }
}

// The scripts of the frames under a window that have our origin.
function* scriptsUnder(view) {
  for (let index = 0; index < view.length; index++) {
    try {
      yield view[index][Symbol.for('unstuck')];
      yield* scriptsUnder(view[index]);
    } catch { /* Another origin's frame is called by itself. */ }
  }
}

// Makes a call here, and in those of the named documents that can be reached. One that is removed meanwhile never answers.
// `found` is what a script's locator matched in this document.
async function relay(text, found) {
  const [name, options, until, documents] = JSON.parse(text), own = answer(name, found ? {...options, found} : options, until);
  const reached = documents.length ? [...new Set(scriptsUnder(top))].filter(each => documents.includes(each?.documentId)) : [];
  const others = reached.map(each => Promise.race([each.answer(name, options, until).catch(() => {}), pause(2000)]));
  return `[${(await Promise.all([own, ...others])).filter(Boolean).join()}]`;
}

Object.defineProperty(window, Symbol.for('unstuck'), {value: {...CALLS, answer, documentId, relay}});
