// A Chart of figures/chart.py as a figure: its panels, the ranges that they show, and its buttons.

const CLOSEST = 500; // times
const STRIP = 0.2; // a flatter panel zooms sideways only
const NARROWEST = 260; // pixels of a panel beside another

// The range, turned as the axis runs, and moved or widened to stay on it.
function onAxis({ start, end, cm }, [one, other]) {
  const whole = Math.abs(end - start), span = clamp(Math.abs(other - one), Math.min(cm.length ? 3 : whole / CLOSEST, whole), whole);
  if (span > 0.999 * whole) return [start, end];
  const low = clamp((one + other - span) / 2, Math.min(start, end), Math.max(start, end) - span);
  return start < end ? [low, low + span] : [low + span, low];
}

class Chart {
  constructor({ kind, title, caption, panels, wide, columns }, group, place) {
    Object.assign(this, { kind, place, columns });
    const heading = group ? `${group}: ${title}` : title;
    this.plots = panels.map(panel => ({
      panel,
      points: pointsOf(panel),
      view: { x: [panel.x.start, panel.x.end], y: [panel.y.start, panel.y.end] },
      svg: shape("svg", { role: "application", tabindex: 0, "aria-label": `${heading}. ${panel.title || panel.y.label}` }),
    }));
    for (const plot of this.plots) listen(plot, this);
    this.grid = element("div", { className: "panels" }, ...this.plots.map(({ svg }) => svg));
    const button = (text, ariaLabel, onclick) => element("button", { ariaLabel, title: ariaLabel, onclick }, text);
    const tools = element(
      "div",
      { className: "tools" },
      button("+", "Zoom in", () => this.zoom(0.5)),
      button("−", "Zoom out", () => this.zoom(2)),
      (this.reset = button("Show all", "Show all", () => this.zoom(Infinity))),
      ...["svg", "png"].map(format => {
        const name = format.toUpperCase();
        return button(name, `Save as ${name}`, () => save(group ? `${kind}_${group}` : kind, format, heading, this.grid));
      }),
    );
    const top = element("figcaption", {}, element("header", {}, element("h3", {}, title), tools), caption);
    this.figure = element("figure", { className: wide ? "wide" : panels[0].aspect === 1 ? "tall" : "" }, top, this.grid);
    this.figure.dataset.kind = kind;
  }

  draw() {
    hideTip();
    const beside = this.grid.clientWidth >= this.columns * NARROWEST ? this.columns : 1;
    this.grid.style.gridTemplateColumns = `repeat(${beside}, minmax(0, 1fr))`;
    const outer = Math.floor(parseFloat(getComputedStyle(this.grid).gridTemplateColumns));
    const isZoomed = ({ panel, view }) => ["x", "y"].some(axis => view[axis][0] !== panel[axis].start || view[axis][1] !== panel[axis].end);
    const left = Math.max(...this.plots.map(plot => marginOf(plot, outer)));
    for (const plot of this.plots) {
      drawPlot(plot, outer, left, this.place, isZoomed(plot));
      plot.svg.classList.toggle("zoomed", isZoomed(plot));
    }
    this.reset.disabled = !this.plots.some(isZoomed);
  }

  // Panels that are stacked over one scale keep to one range of it.
  setView(plot, view) {
    const { x, y, aspect } = plot.panel, sharesX = ({ panel }) => x.quantity && panel.x.quantity === x.quantity && panel.x.end === x.end;
    if (view.x) for (const each of [plot, ...this.plots.filter(sharesX)]) each.view.x = onAxis(x, view.x);
    if (view.y && (aspect > STRIP || y.cm.length)) plot.view.y = onAxis(y, view.y);
  }

  show(plot, view) {
    this.active = plot;
    this.setView(plot, view);
    this.draw();
  }

  pan(plot, x, y) {
    this.show(plot, { x: plot.view.x.map(end => end + x), y: plot.view.y.map(end => end + y) });
  }

  // About the point last chosen, or else the marked place, or else the point nearest the middle.
  centreOf(plot) {
    const middle = ([one, other]) => (one + other) / 2, { view, box, points, panel } = plot;
    if (plot.chosen && isInView(plot, plot.chosen)) return plot.chosen;
    const centre = { x: middle(view.x), y: middle(view.y) }, spans = placeIn(panel, this.place);
    for (const span of spans) for (const axis of ["x", "y"]) if (span[axis] && within(view[axis], middle(span[axis]))) centre[axis] = middle(span[axis]);
    const counts = axis => !spans.length || spans.some(span => span[axis]);
    const distance = ({ x, y }) => Math.hypot(counts("x") * (box.toX(x) - box.toX(centre.x)), counts("y") * (box.toY(y) - box.toY(centre.y)));
    return panel.cells || !points.length ? centre : points.reduce((best, point) => (distance(point) < distance(best) ? point : best));
  }

  zoom(factor) {
    const scaled = plot => {
      const centre = factor < 1 && this.centreOf(plot);
      const range = axis => {
        const [one, other] = plot.view[axis], at = centre ? centre[axis] : (one + other) / 2;
        const half = (Math.min(factor, CLOSEST) * (other - one)) / 2;
        return [at - half, at + half];
      };
      return [plot, { x: range("x"), y: range("y") }];
    };
    // The panel last used goes last, and so has the say on a shared scale.
    for (const [plot, view] of [...this.plots, this.active ?? this.plots.at(-1)].map(scaled)) this.setView(plot, view);
    this.draw();
  }

  // Zooms to a stretch that would be too short to make out.
  approach() {
    const { from, to, group } = this.place, lengths = this.plots.flatMap(({ panel }) => panel.tracks.map(({ cm }) => cm.at(-1)));
    if (!(to - from < Math.max(...lengths) / 8)) return;
    for (const plot of this.plots) this.setView(plot, closeUp(plot.panel, { group, from, to }));
    this.draw();
  }
}

function drawCharts(holder, charts, group, place) {
  const made = charts.map(chart => new Chart(chart, group, place));
  holder.replaceChildren(...made.map(({ figure }) => figure));
  for (const chart of made) chart.draw();
  return made;
}
