// What Python may call.

// Finds a target and, when there is just one match, aims at it: a healthy step needs no second round trip.
function locate({target, verb, ...options}) {
  const found = find({target, verb});
  const aimed = found.shown?.length === 1 && !['extract', 'table'].includes(verb) ? aim({ref: found.shown[0].ref, verb}) : null;
  return {...found, aim: aimed, look: look(options)};
}

function start({text, ref, submits} = {}) {
  begin({text});
  return {armed: !ref || arm({ref, submits}), form: submits ? formValues() : []};
}

const CALLS = {
  adopt, aim, arm, bareSpot, blocker, blur, boxOf, choose, chosenText, controlAt, controls, deref, disarm, evidence, extract, fenceAt, find, focusedElement, handlers, hold, hoverables, inside, inspect,
  locate, look, lookAfter, nextChange, nextFrames, noteOptions, openOptions, original, paste, reading, refOf, refocus, scrollOffset, scrollPage, setValue, start, survey,
  takeFocus, textBoxes, throughFrame, volatileBoxes, waysTo, whatIsAt, wholeText, witness,
};
Object.defineProperty(window, Symbol.for('unstuck'), {value: CALLS});
