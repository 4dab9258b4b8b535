// Paints a step's picture from the boxes and texts that the run kept of the page.

async function loadDrawing(run, name) {
  const packed = kept?.run === run ? kept.drawings[name] : await api(`runs/${run}/drawings/${name}`).catch(() => null);
  if (!packed) return null;
  const bytes = new Blob([Uint8Array.from(atob(packed), char => char.charCodeAt(0))]);
  return new Response(bytes.stream().pipeThrough(new DecompressionStream('gzip'))).json().catch(() => null);
}

function paintBox(pen, styles, [x, y, width, height, fill, border, sides, radius]) {
  const round = Math.min(radius, width / 2, height / 2);
  pen.beginPath();
  pen.roundRect(x, y, width, height, round);
  if (fill) Object.assign(pen, {fillStyle: styles[fill]}).fill();
  if (!border) return;
  pen.beginPath();
  if (sides.length === 4) pen.roundRect(x + 0.5, y + 0.5, width - 1, height - 1, round);
  const lines = {T: [x, y, width, 0], R: [x + width, y, 0, height], B: [x, y + height, width, 0], L: [x, y, 0, height]};
  for (const side of sides.length < 4 ? sides : '') pen.rect(...lines[side]);
  Object.assign(pen, {strokeStyle: styles[border]}).stroke();
}

// This machine's fonts may be wider than the run's, so a text is squeezed a little before it is cut off.
function paintText(pen, styles, [x, y, width, height, words, font, colour, isUpperCase]) {
  const text = (isUpperCase ? words.toUpperCase() : words).replace(/\s+/g, ' ');
  pen.save();
  Object.assign(pen, {font: styles[font], fillStyle: styles[colour] || '#000', textBaseline: 'middle'});
  const natural = pen.measureText(text).width, shown = pen.measureText(text.trimEnd()).width > width + 2 && text[0] === ' ' ? text.trimStart() : text;
  pen.beginPath();
  pen.rect(x, y - 4, width + 2, height + 8);
  pen.clip();
  pen.fillText(shown.trimEnd(), x, y + height / 2 + 1, natural > width * 1.35 ? natural : width + 1);
  pen.restore();
}

function paintLayers(layers, label) {
  // A small form on an empty page is shown without the emptiness.
  const extent = axis => Math.max(axis ? 240 : 560, ...layers.flatMap(({at, shapes}) => shapes.map(shape => at[axis] + shape[axis] + shape[axis + 2] + 24)));
  const [width, height] = layers[0].size.map((size, axis) => Math.ceil(Math.min(size, extent(axis)))), scale = Math.min(2, devicePixelRatio);
  const canvas = h('canvas', {width: width * scale, height: height * scale, role: 'img', 'aria-label': label}), pen = canvas.getContext('2d');
  for (const {at, size, background, styles, shapes, target} of layers) {
    pen.setTransform(scale, 0, 0, scale, at[0] * scale, at[1] * scale);
    Object.assign(pen, {fillStyle: background || '#fff', lineWidth: 1}).fillRect(0, 0, ...size);
    for (const shape of shapes) (typeof shape[4] === 'string' ? paintText : paintBox)(pen, styles, shape);
    if (!target) continue;
    pen.beginPath();
    pen.roundRect(target[0] - 5, target[1] - 5, target[2] + 10, target[3] + 10, 6);
    Object.assign(pen, {strokeStyle: '#7c3aed', lineWidth: 3}).stroke();
  }
  // For a screen reader, and for the browser's own search.
  return put(canvas, layers.flatMap(layer => layer.shapes).map(shape => shape[4]).filter(words => typeof words === 'string').join(' '));
}

// A click shows it at its full size.
function drawingOf(run, name, label, size = '') {
  const frame = h(`div.drawing${size}`, {tabindex: 0, onclick: () => frame.classList.toggle('large')});
  loadDrawing(run, name).then(layers => {
    put(frame, layers ? paintLayers(layers, label) : h('p.soft', {}, 'The picture is no longer kept.'));
    const marked = layers?.findLast(layer => layer.target);
    if (marked) frame.scrollTop = (marked.at[1] + marked.target[1]) * Math.min(2, devicePixelRatio) / frame.firstChild.height * frame.scrollHeight - frame.clientHeight * 0.8;
  });
  return frame;
}
