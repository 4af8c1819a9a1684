// Draws a Panel of figures/chart.py as SVG, for the ranges in view.

const FIRST_CODE = "#".charCodeAt(0), RIGHT = 16, RAMP = 60, MOST_LABELLED = 60;

function swatch(kind, colour, x, y) {
  if (kind === "dots") return shape("circle", { cx: x + 7, cy: y, r: 4, fill: colour });
  const height = kind === "boxes" ? 11 : 3;
  return shape("rect", { x, y: y - height / 2, width: 14, height, fill: colour });
}

function rampKey({ label: name, colours, start, end }) {
  const before = `${name} ${start}`, offset = widthOf(before) + 4, step = RAMP / colours.length;
  const draw = (x, y) => [
    label(before, x, y),
    ...colours.map((fill, i) => shape("rect", { x: x + offset + i * step, y: y - 5, width: step + 0.5, height: 11, fill })),
    shape("rect", { x: x + offset, y: y - 5, width: RAMP, height: 11, fill: "none", stroke: "#ccd1d6" }),
    label(`${end}`, x + offset + RAMP + 4, y),
  ];
  return { width: offset + RAMP + 4 + widthOf(`${end}`), draw };
}

// The title and the keys, in as many lines as they need.
function drawLegend({ title, marks, cells }, marked, room) {
  function key(kind, colour, whole) {
    const text = fitted(whole, room - 22);
    return { width: 19 + widthOf(text), draw: (x, y) => [swatch(kind, colour, x, y), label(text, x + 19, y)] };
  }
  const heading = text => ({ width: widthOf(text, "bold"), draw: (x, y) => [label(text, x, y, "start", { weight: "bold" })] });
  const keys = [
    ...(title ? wrapped(title, room - 2, "bold").map(heading) : []),
    ...(cells?.keys ?? []).map(code => key("boxes", cells.colours[code], cells.meanings[code])),
    ...(cells?.ramps ?? []).map(rampKey),
    ...marks.filter(m => m.label && m.at[0].length).map(m => key(m.kind, m.colour, m.label)),
    ...(marked ? [key("strokes", MARKED, marked)] : []),
  ];
  let x = 1, line = 0;
  const shapes = keys.flatMap(({ width, draw }) => {
    if (x > 1 && x + width > room - 1) [x, line] = [1, line + 1];
    x += width + 14;
    return draw(x - width - 14, 10 + 18 * line);
  });
  return { shapes, height: keys.length ? 18 * (line + 1) + 2 : 0 };
}

function pictureOf({ codes, colours, rows, columns }) {
  const image = new ImageData(columns.length, rows.length);
  const channels = colours.map(colour => [1, 3, 5].map(at => parseInt(colour.slice(at, at + 2), 16)).concat(255));
  for (let cell = 0; cell < codes.length; cell++) image.data.set(channels[codes.charCodeAt(cell) - FIRST_CODE], 4 * cell);
  const canvas = element("canvas", { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas.toDataURL();
}

function drawCells({ x, y, cells }, { toX, toY }) {
  const left = toX(x.start), top = toY(y.end);
  const image = shape("image", { x: left, y: top, width: toX(x.end) - left, height: toY(y.start) - top, preserveAspectRatio: "none" });
  // The older spellings are for drawing programs that open a saved chart.
  image.setAttributeNS("http://www.w3.org/1999/xlink", "xlink:href", (cells.picture ??= pictureOf(cells)));
  image.setAttribute("image-rendering", "optimizeSpeed");
  image.style.imageRendering = "pixelated";
  return image;
}

function drawMarks({ kind, colour, size, at: [xs, ys, xs2, ys2] }, { toX, toY }, isZoomed) {
  const point = (x, y) => `${toX(x).toFixed(1)} ${toY(y).toFixed(1)}`, isKnown = i => (xs[i] ?? null) !== null && ys[i] !== null;
  const pieces = {
    dots: i => `M${point(xs[i], ys[i])}h0.01`,
    line: i => `${isKnown(i - 1) ? "L" : "M"}${point(xs[i], ys[i])}`,
    strokes: i => `M${point(xs[i], ys[i])}L${point(xs2[i], ys2[i])}`,
    boxes: i => `M${point(xs[i], ys[i])}L${point(xs2[i], ys[i])} ${point(xs2[i], ys2[i])} ${point(xs[i], ys2[i])}Z`,
  };
  const pen = { fill: "none", stroke: colour, "stroke-width": isZoomed && kind === "dots" ? Math.max(size, 5) : size, "stroke-linecap": kind === "dots" ? "round" : "butt" };
  return shape("path", { d: [...xs.keys()].filter(isKnown).map(pieces[kind]).join(""), ...(kind === "boxes" ? { fill: colour } : pen) });
}

// Once few dots are in view, each that has room gets its name, and the marked one first.
function drawNames({ marks }, { left, top, width, height, toX, toY }, place) {
  const dots = marks.filter(({ kind }) => kind === "dots")
    .flatMap(({ names, at: [xs, ys] }) => names.map((name, i) => ({ name, x: toX(xs[i]) + 6, y: toY(ys[i] ?? NaN) })))
    .filter(({ x, y }) => x > left && x < left + width && y > top + 8 && y < top + height - 8)
    .sort((a, b) => isNamed(b.name, place) - isNamed(a.name, place));
  const kept = [];
  for (const dot of dots.length > MOST_LABELLED ? [] : dots) {
    dot.end = dot.x + widthOf(dot.name);
    const isClear = other => Math.abs(dot.y - other.y) >= ROW || dot.x > other.end + 4 || other.x > dot.end + 4;
    const covers = other => Math.abs(dot.y - other.y) < SIZE / 2 && other.x > dot.x + 2 && other.x < dot.end + 6;
    if (dot.end < left + width && kept.every(isClear) && !dots.some(covers)) kept.push(dot);
  }
  const halo = { stroke: "#ffffff", "stroke-width": 3, "paint-order": "stroke" };
  return shape("g", halo, ...kept.map(({ name, x, y }) => label(name, x, y)));
}

function drawAxes({ cells }, across, side, { left, top, width, height, toX, toY }, outer, total) {
  const bottom = top + height, inside = (x, text) => clamp(x, widthOf(text) / 2 + 1, outer - widthOf(text) / 2 - 1);
  const lines = [
    cells ? `M${left} ${top}h${width}v${height}H${left}Z` : "",
    across.ticks.length ? `M${left} ${bottom}h${width}` : "",
    side.ticks.length ? `M${left} ${top}v${height}` : "",
    ...across.ticks.map(({ at }) => `M${toX(at)} ${bottom}v4`),
    ...side.ticks.map(({ at }) => `M${left} ${toY(at)}h-4`),
  ];
  const texts = across.ticks.map(({ at, text }) =>
    across.upright ? label(text, toX(at), bottom + 9, "end", { upright: true }) : label(text, inside(toX(at), text), bottom + 16, "middle"));
  const title = fitted(across.title, outer - 4);
  return [
    shape("path", { d: lines.join(""), fill: "none", stroke: RULE }),
    shape("g", { class: "across" }, ...texts),
    shape("g", {}, ...side.ticks.map(({ at, text }) => label(text, left - 7, toY(at), "end"))),
    ...(title ? [label(title, inside(left + width / 2, title), total - 9, "middle")] : []),
    ...(side.title ? [label(side.title, 9, top + height / 2, "middle", { upright: true })] : []),
  ];
}

// The height does not depend on the zoom, so that the page stays still.
function heightOf({ y, aspect }, outer) {
  const forTexts = y.label ? widthOf(y.label) + 6 : ROW * (y.names.length || Math.min(y.ticks.length, 4));
  return Math.round(Math.max((outer - 70) * aspect, aspect > 0.3 ? 200 : 26, forTexts));
}

const sideOf = ({ panel, view }, outer) => ticksOf(panel.y, view.y, heightOf(panel, outer), false);

function marginOf(plot, outer) {
  const { ticks, title } = sideOf(plot, outer);
  return Math.ceil(widest(ticks.map(({ text }) => text))) + (title ? 30 : 12);
}

// A plot is a `panel` with its `svg` and its `view`. It keeps the `box` that it was drawn in.
function drawPlot(plot, outer, left, place, isZoomed) {
  const { panel, view, svg } = plot, spans = placeIn(panel, place), width = outer - left - RIGHT, height = heightOf(panel, outer);
  const legend = drawLegend(panel, spans.length ? place.label : "", outer), top = legend.height + 9;
  const across = ticksOf(panel.x, view.x, width, true), side = sideOf(plot, outer);
  const below = across.upright ? 13 + widest(across.ticks.map(({ text }) => text)) : across.ticks.length ? 26 : 9;
  const total = Math.ceil(top + height + below + (across.title ? 18 : 0));
  const toX = value => left + (width * (value - view.x[0])) / (view.x[1] - view.x[0]);
  const toY = value => top + (height * (view.y[1] - value)) / (view.y[1] - view.y[0]);
  const box = (plot.box = { left, top, width, height, toX, toY });
  const clipped = shape(
    "svg",
    { x: left, y: top, width, height, viewBox: `${left} ${top} ${width} ${height}`, class: "data" },
    ...(panel.cells ? [drawCells(panel, box)] : []),
    ...panel.marks.map(marks => drawMarks(marks, box, isZoomed)),
    ...drawPlace(spans, box),
    ...(isZoomed ? [drawNames(panel, box, place)] : []),
  );
  sized(svg, outer, total).replaceChildren(...legend.shapes, clipped, ...drawAxes(panel, across, side, box, outer, total));
}
