// The sign that an unnamed icon draws, read from the geometry of its SVG.

const SHAPES = 'path,circle,ellipse,rect,line,polyline,polygon';
const REACH = 12;
const isInk = colour => colour !== 'none' && !/^rgba\(.*, 0\)$/.test(colour);
const drawingOf = control => findIn(control, SHAPES).filter(shape => !shape.closest('defs,clipPath,mask'));
const hasInk = shape => isInk(styleOf(shape).fill) || isInk(styleOf(shape).stroke);

// An icon that gets its colour only on hover.
const drawsNothing = control => drawingOf(control).length > 0 && !drawingOf(control).some(hasInk) && !showsWords(control);

// The inked points of a square around the drawing, from -REACH to REACH on each axis.
function inkOf(shapes) {
  const boxes = shapes.map(shape => shape.getBoundingClientRect()), edge = (pick, side) => pick(...boxes.map(box => box[side]));
  const [left, right, top, bottom] = [edge(Math.min, 'left'), edge(Math.max, 'right'), edge(Math.min, 'top'), edge(Math.max, 'bottom')];
  const step = Math.max(right - left, bottom - top) / 2 / REACH, span = Array.from({length: 2 * REACH + 1}, (_, i) => i - REACH);
  const tests = shapes.map(shape => {
    const inverse = shape.getScreenCTM().inverse(), fills = isInk(styleOf(shape).fill), strokes = isInk(styleOf(shape).stroke);
    return point => (fills && shape.isPointInFill(point.matrixTransform(inverse))) || (strokes && shape.isPointInStroke(point.matrixTransform(inverse)));
  });
  const isInked = ([x, y]) => tests.some(test => test(new DOMPoint((left + right) / 2 + x * step, (top + bottom) / 2 + y * step)));
  return span.flatMap(x => span.map(y => [x, y])).filter(isInked);
}

function drawnSign(control) {
  const shapes = drawingOf(control).filter(shape => hasInk(shape) && shape.checkVisibility());
  const ink = shapes.length && shapes.length < 7 ? inkOf(shapes) : [], turned = ink.map(([x, y]) => [y, x]);
  const isLong = (points, test) => points.filter(([x, y]) => test(x, y)).length >= REACH * 1.5;
  const isThin = distance => ink.length > 0 && ink.every(([x, y]) => distance(x, y) <= REACH * 0.35);
  const dotsDown = points => points.filter(([x, y]) => !x && !points.some(([x2, y2]) => !x2 && y2 === y - 1)).length === 3;
  if (isThin(x => Math.abs(x)) && dotsDown(ink)) return 'more';
  if (isThin((_, y) => Math.abs(y))) return dotsDown(turned) ? 'more' : isLong(turned, x => !x) ? 'minus' : '';
  if (isThin((x, y) => Math.min(Math.abs(x), Math.abs(y))) && isLong(ink, x => !x) && isLong(turned, x => !x)) return 'plus';
  if (isThin((x, y) => Math.abs(Math.abs(x) - Math.abs(y))) && isLong(ink, (x, y) => x === y) && isLong(ink, (x, y) => x === -y)) return 'x';
  const spans = new Set(ink.map(([, y]) => y)).size >= REACH * 1.7;
  return spans && isThin((x, y) => Math.abs(x - REACH / 2 + Math.abs(y))) ? 'chevron right' : spans && isThin((x, y) => Math.abs(x + REACH / 2 - Math.abs(y))) ? 'chevron left' : '';
}
