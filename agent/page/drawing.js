// The page as boxes and lines of text, from which a step's picture is drawn later. It costs a tenth of a screenshot.

const MOST_SHAPES = 4000, TALLEST = 2400, CLEAR = 'rgba(0, 0, 0, 0)', BELOW = Symbol('below');
const PICTURES = /^(img|svg|canvas|video|object|embed|iframe|frame)$/, VALUED = /^(input|textarea|select)$/;

// A box is [x, y, width, height, fill, border, sides, radius], and a text [x, y, width, height, words, font, colour].
// Colours and fonts are indexes into `styles`. A number stands for the value of that field, which is read anew each time.
class Drawing {
  constructor(area) {
    Object.assign(this, {area, styles: new Map([['', 0]]), fields: [], count: 0, range: new Range()});
    this.shapes = this.layer(document.documentElement, area);
  }

  style(text) {
    if (text === CLEAR) return 0;
    if (!this.styles.has(text)) this.styles.set(text, this.styles.size);
    return this.styles.get(text);
  }

  place({left, top, right, bottom}) {
    return [Math.round(left), Math.round(top - this.area.top), Math.round(right - left), Math.round(bottom - top)];
  }

  // What floats is painted after the rest, by its z-index.
  layer(root, clip) {
    const shapes = [], floats = [];
    this.paint(root, clip, shapes, floats, root);
    return shapes.concat(...floats.sort((a, b) => a.order - b.order).map(each => this.layer(each.element, each.clip)));
  }

  paint(element, clip, shapes, floats, root) {
    const box = element.getBoundingClientRect(), inside = overlap(box, clip);
    if (this.count > MOST_SHAPES || (!inside && box.height && box.width && element !== root && element !== document.body)) return box.top >= clip.bottom && BELOW;
    const style = styleOf(element), {display, position} = style, name = element.localName;
    if (display === 'none' || style.opacity === '0' || (name !== 'summary' && element.parentElement?.matches('details:not([open])'))) return;
    if (element !== root && (position === 'fixed' || position === 'absolute' || (position !== 'static' && style.zIndex > 0))) {
      const order = element.matches(':modal,:popover-open') ? 2 ** 32 : Number(style.zIndex) || 0;
      return void floats.push({element, order, clip: position === 'fixed' ? this.area : clip});
    }
    const isShown = style.visibility === 'visible', isPicture = PICTURES.test(name) || element.matches(ICON_FONT);
    if (inside && isShown) this.paintBox(inside, style, isPicture, shapes);
    if (inside && isShown && VALUED.test(name)) shapes.push(this.fields.push({element, box, font: this.font(style), colour: this.style(style.color), inset: parseFloat(style.paddingLeft) + 2}) - 1);
    if (isPicture || VALUED.test(name)) return;
    if (style.overflow !== 'visible' && display !== 'contents' && display !== 'inline' && name !== 'html' && name !== 'body') clip = inside;
    if (!clip || clip.bottom - clip.top < 3) return;
    const slotted = name === 'slot' ? element.assignedNodes() : [];
    let below = 0;
    for (const node of slotted.length ? slotted : (shadowOf(element) || element).childNodes) {
      if (node.nodeType === Node.ELEMENT_NODE) below = this.paint(node, clip, shapes, floats, root) === BELOW ? below + 1 : 0;
      else if (isShown && node.nodeType === Node.TEXT_NODE && /\S/.test(node.data)) this.paintText(node, style, clip, shapes);
      // The rest of a long table is further down still.
      if (below > 3 && display === 'table-row-group') break;
    }
  }

  paintBox(box, style, isPicture, shapes) {
    const edges = style.borderWidth === '0px' ? [] : ['Top', 'Right', 'Bottom', 'Left'].filter(side => style[`border${side}Width`] !== '0px');
    const fill = this.style(style.backgroundColor) || (isPicture ? this.style('#8884') : 0), border = edges.length && this.style(style[`border${edges[0]}Color`]);
    if (fill || border) shapes.push([...this.place(box), fill, border, edges.map(side => side[0]).join(''), parseFloat(style.borderTopLeftRadius) || 0]);
    this.count++;
  }

  font(style) {
    return this.style(`${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`);
  }

  // Wrapped text is shared out among its lines by their widths.
  paintText(node, style, clip, shapes) {
    this.range.selectNode(node);
    const lines = [...this.range.getClientRects()].filter(line => line.width > 1), font = this.font(style), colour = this.style(style.color);
    let text = node.data.replace(/\s+/g, ' '), width = lines.reduce((sum, line) => sum + line.width, 0);
    for (const line of lines) {
      const share = Math.round(text.length * line.width / width), space = text.indexOf(' ', share - 4);
      const end = line === lines.at(-1) ? text.length : space >= 0 && space < share + 8 ? space + 1 : share;
      const isInView = line.top + 4 >= clip.top && line.bottom - 4 <= clip.bottom && overlap(line, clip);
      // A line that is out of view has no width. It is there so that a secret of which it is a part can be recognised.
      if (isInView || lines.length < 20) shapes.push([...this.place({left: line.left, top: line.top, right: isInView ? Math.min(line.right, clip.right) : line.left, bottom: line.bottom}), text.slice(0, end), font, colour, style.textTransform === 'uppercase']);
      [text, width] = [text.slice(end), width - line.width];
      this.count++;
    }
  }

  values() {
    return this.fields.map(({element, box, font, colour, inset}) => {
      const [x, y, width, height] = this.place(box), {type} = element;
      if (type === 'checkbox' || type === 'radio') return [x, y, width + 4, height, {checkbox: '☐☑', radio: '○◉'}[type][Number(element.checked)], this.style('15px sans-serif'), colour];
      const text = isPrivateField(element) ? '•'.repeat(element.value && (type === 'password' ? 8 : element.value.length))
        : element.localName === 'select' ? [...element.selectedOptions].map(option => option.label).join(', ') : type === 'file' ? valueOf(element) : element.value;
      return [x + inset, y, Math.max(width - inset, 8), element.localName === 'input' ? height : Math.min(height, 32), text, font, colour];
    });
  }
}

function overlap(box, clip) {
  const [left, top, right, bottom] = [Math.max(box.left, clip.left), Math.max(box.top, clip.top), Math.min(box.right, clip.right), Math.min(box.bottom, clip.bottom)];
  return left < right && top < bottom ? {left, top, right, bottom} : null;
}

// No one character of a code can be recognised as a secret.
const isPrivateField = field => field.type === 'password' || field.autocomplete === 'one-time-code' || (field.value.length === 1 && field.maxLength === 1) || (field.value.length === 1 && codeBoxes(field).length > 3 && !field.closest('tr'));

let lastDrawing = null;

// The window, and above and below it the fields that the task has set. `known` is the id of the shapes that the caller has.
function draw({ref, known, redraws, triggers}) {
  const target = deref(ref) && surfaceOf(deref(ref));
  if (window !== top && !target) return null;
  const began = now(), boxes = [...held.values()].filter(({field}) => field.isConnected).map(({field}) => field.getBoundingClientRect()).filter(box => box.height);
  const above = Math.max(-scrollY, innerHeight - TALLEST, Math.min(0, ...boxes.map(box => Math.round(box.top) - 60)));
  const area = {left: 0, right: innerWidth, top: Math.min(0, above), bottom: Math.min(above + TALLEST, Math.max(innerHeight, ...boxes.map(box => Math.round(box.bottom) + 20)))};
  const moved = lastDrawing?.fields.some(({element, box}) => element.getBoundingClientRect().top !== box.top);
  const id = [documentId, activity.epoch, scrollX, scrollY, area.top, area.bottom, innerWidth].join();
  const isSame = lastDrawing?.id === id && !moved;
  const maySubmit = triggers && !(target && realHref(deref(ref)));
  if (!isSame && !redraws && !maySubmit) return null;
  if (!isSame) lastDrawing = Object.assign(new Drawing(area), {id, serial: `${documentId} ${began}`});
  const values = lastDrawing.values(), backdrops = [document.documentElement, document.body].map(node => node ? styleOf(node).backgroundColor : CLEAR);
  return {
    id: lastDrawing.serial, size: [innerWidth, area.bottom - area.top], top: area.top, background: backdrops.find(colour => colour !== CLEAR) || '',
    shapes: known.includes(lastDrawing.serial) ? null : lastDrawing.shapes, values, styles: [...lastDrawing.styles.keys()],
    target: target && lastDrawing.place(target.getBoundingClientRect()), ms: now() - began,
  };
}

// A picture is never worth a step.
function drawSafely(options) {
  try { return draw(options); } catch { return null; }
}
