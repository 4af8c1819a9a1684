// Reading a plot's values with a mouse, a tap or the arrow keys, and dragging on it.

const REACH = { mouse: 14, touch: 30, pen: 20 }, LEAST_DRAG = 8; // pixels
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], PageUp: [-10, 0], PageDown: [10, 0] };

function hideTip() {
  find("#tip").hidden = true;
  find("#cursor")?.remove();
}

function pointsOf({ x, y, marks }) {
  const figure = ({ quantity }, value) => (quantity ? [`${quantity}: ${Number(value.toPrecision(4)).toLocaleString("en", { maximumFractionDigits: 4 })}`] : []);
  return marks.flatMap(({ kind, names, label: series, at: [xs, ys, xs2 = xs, ys2 = ys] }) => {
    const isPoint = kind === "dots" || kind === "line";
    if (!names.length && !(isPoint && y.quantity)) return [];
    return [...xs.keys()].filter(i => xs[i] !== null && ys[i] !== null).map(i => ({
      x: (xs[i] + xs2[i]) / 2,
      y: (ys[i] + ys2[i]) / 2,
      box: kind === "boxes" && { x: [xs[i], xs2[i]], y: [ys[i], ys2[i]] },
      text: () => [names[i] ?? series, ...(isPoint ? [...figure(x, xs[i]), ...figure(y, ys[i])] : [])].filter(Boolean).join("\n"),
    }));
  }).sort((a, b) => a.x - b.x || a.y - b.y);
}

function cellAt({ rows, columns, codes, meanings }, x, y) {
  const column = clamp(Math.round(x), 0, columns.length - 1), row = clamp(Math.round(y), 0, rows.length - 1);
  const meaning = meanings[codes.charCodeAt(row * columns.length + column) - FIRST_CODE];
  return { x: column, y: row, text: () => [rows[row], columns[column], meaning].join("\n") };
}

// In the plot's own pixels, and in its units.
function pointerIn({ svg, box, view }, { clientX, clientY }) {
  const frame = svg.getBoundingClientRect(), scale = svg.viewBox.baseVal.width / frame.width;
  const px = (clientX - frame.left) * scale, py = (clientY - frame.top) * scale;
  const x = view.x[0] + ((px - box.left) / box.width) * (view.x[1] - view.x[0]);
  return { px, py, x, y: view.y[1] - ((py - box.top) / box.height) * (view.y[1] - view.y[0]) };
}

const isInView = ({ view }, { x, y }) => within(view.x, x) && within(view.y, y);

function pointedAt(plot, event) {
  const pointer = pointerIn(plot, event), { box, panel } = plot;
  if (panel.cells) return isInView(plot, pointer) ? cellAt(panel.cells, pointer.x, pointer.y) : undefined;
  let nearest, reach = REACH[event.pointerType] ?? REACH.mouse;
  for (const point of plot.points) {
    const distance = Math.hypot(box.toX(point.x) - pointer.px, box.toY(point.y) - pointer.py);
    if (distance < reach && isInView(plot, point)) [nearest, reach] = [point, distance];
  }
  return nearest ?? plot.points.find(point => point.box && isInView({ view: point.box }, pointer));
}

function stepped({ panel, points, view, chosen }, [across, down]) {
  if (panel.cells) return chosen ? cellAt(panel.cells, chosen.x + across, chosen.y + down) : cellAt(panel.cells, view.x[0], view.y[1]);
  if (!chosen) return points.find(point => isInView({ view }, point)) ?? points[0];
  return points[clamp(points.indexOf(chosen) + across + down, 0, points.length - 1)];
}

function showTip({ svg, box }, point) {
  hideTip();
  if (!point) return;
  const tip = Object.assign(find("#tip"), { textContent: point.text(), hidden: false });
  const cursor = shape("circle", { id: "cursor", cx: box.toX(point.x), cy: box.toY(point.y), r: 5, fill: "none", stroke: INK });
  svg.append(cursor);
  const { right, top, bottom } = cursor.getBoundingClientRect(), isLow = bottom + tip.offsetHeight + 12 > innerHeight;
  tip.style.left = `${clamp(right + 6, 4, document.documentElement.clientWidth - tip.offsetWidth - 4)}px`;
  tip.style.top = `${isLow ? top - tip.offsetHeight - 8 : bottom + 8}px`;
}

// A mouse drags out a box to zoom to. With Shift, or with a finger, a drag moves the view.
function listen(plot, chart) {
  const { svg } = plot;
  let start, frame;
  function choose(point) {
    [chart.active, plot.chosen] = [plot, point];
    showTip(plot, point);
  }
  const hasMoved = now => Math.hypot(now.px - start.px, now.py - start.py) > LEAST_DRAG;
  function release() {
    frame?.remove();
    start = frame = undefined;
  }
  svg.onpointerdown = event => {
    if (event.button) return;
    start = { ...pointerIn(plot, event), pans: event.shiftKey || event.pointerType === "touch" };
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = event => {
    if (!start) return showTip(plot, pointedAt(plot, event));
    const now = pointerIn(plot, event);
    if (!(start.dragged ||= hasMoved(now))) return;
    hideTip();
    if (start.pans) return chart.pan(plot, start.x - now.x, start.y - now.y);
    svg.append((frame ??= shape("path", { fill: RULE, "fill-opacity": 0.15, stroke: RULE })));
    frame.setAttribute("d", `M${start.px} ${start.py}H${now.px}V${now.py}H${start.px}Z`);
  };
  svg.onpointerup = event => {
    const from = start, now = pointerIn(plot, event);
    release();
    if (from && !from.dragged) choose(pointedAt(plot, event));
    if (!from?.dragged || from.pans) return;
    const isLong = pixel => Math.abs(now[pixel] - from[pixel]) > LEAST_DRAG;
    chart.show(plot, { x: isLong("px") && [from.x, now.x], y: isLong("py") && [from.y, now.y] });
  };
  svg.onpointercancel = release;
  svg.onpointerleave = event => event.pointerType === "mouse" && hideTip();
  svg.onblur = hideTip;
  svg.onkeydown = event => {
    const zoom = { "+": 0.5, "=": 0.5, "-": 2, 0: Infinity }[event.key], arrow = ARROWS[event.key];
    if (event.key === "Escape") hideTip();
    if (event.ctrlKey || event.metaKey || event.altKey || !(zoom || arrow)) return;
    event.preventDefault();
    chart.active = plot;
    if (zoom) return chart.zoom(zoom);
    const point = stepped(plot, arrow), middle = ([one, other]) => (one + other) / 2;
    if (point && !isInView(plot, point)) chart.pan(plot, point.x - middle(plot.view.x), point.y - middle(plot.view.y));
    choose(point);
  };
}

// A tip is fixed to the window, and would be left pointing at something else.
addEventListener("scroll", hideTip, true);
addEventListener("pointerdown", hideTip, true);
