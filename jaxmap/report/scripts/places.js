// Where a place lies in a panel. A place has a `group`, and may have a `name`, a position `from` and an end `to`.

const MARKED = "#9c1fb0";

// A fractional index of the track's arrays. Of equal positions, a stretch starts at the first and ends at the last.
function indexAt({ cm }, value, isEnd) {
  const next = cm.findIndex(each => (isEnd ? each > value + 0.006 : each >= value - 0.006));
  if (next <= 0) return next < 0 ? cm.length - 1 : 0;
  return next - 1 + clamp((value - cm[next - 1]) / (cm[next] - cm[next - 1]), 0, 1);
}

function valueAt(values, index) {
  const before = Math.floor(index);
  return values[before] + (index - before) * (values[Math.ceil(index)] - values[before]);
}

// For each track that holds the place, its two ends in x and in y. A track may lack either.
function spansOf({ tracks }, place) {
  return tracks.flatMap(track => {
    if (track.group !== place.group) return [];
    const named = track.names.indexOf(place.name);
    if (named < 0 && (place.from === undefined || !track.cm.length)) return [];
    const start = named < 0 ? indexAt(track, place.from, false) : named;
    const end = named < 0 && place.to !== undefined ? indexAt(track, place.to, true) : start;
    const ends = values => values.length > 0 && [valueAt(values, start), valueAt(values, end)];
    return [{ x: ends(track.x), y: ends(track.y) }];
  });
}

const isNamed = (text, place) => Boolean(place?.name) && (text === place.name || text.startsWith(`${place.name} (`));

function namedDots({ marks }, place) {
  return marks.filter(({ kind }) => kind === "dots").flatMap(({ names, at: [xs, ys] }) =>
    [...names.keys()].filter(i => isNamed(names[i], place) && ys[i] !== null).map(i => ({ x: [xs[i], xs[i]], y: [ys[i], ys[i]] })));
}

const placeIn = (panel, place) => (place ? [...spansOf(panel, place), ...namedDots(panel, place)] : []);

function drawPlace(spans, { left, top, width, height, toX, toY }) {
  return spans.map(({ x, y }) => {
    const [x1, x2] = x ? x.map(toX) : [left, left + width], [y1, y2] = y ? y.map(toY) : [top, top + height];
    const style = { class: "marked", stroke: MARKED, "stroke-width": 1.5, fill: MARKED, "fill-opacity": 0.12 };
    if (!(x && y)) return shape("path", { d: `M${x1} ${y1}H${x2}V${y2}H${x1}Z`, ...style });
    if (x1 === x2 && y1 === y2) return shape("circle", { cx: x1, cy: y1, r: 7, ...style, "stroke-width": 2 });
    const band = { "stroke-width": 18, "stroke-opacity": 0.25, "stroke-linecap": "round" };
    return shape("path", { d: `M${x1} ${y1}L${x2} ${y2}`, ...style, ...band });
  });
}

// The ranges that show a short stretch with some of its surroundings. An axis without cM follows the dots in it.
function closeUp(panel, { group, from, to }) {
  const room = Math.max(to - from, 4), view = {};
  for (const span of spansOf(panel, { group, from: from - room, to: to + room })) {
    if (!(span.x && span.y)) view[span.x ? "x" : "y"] = span.x || span.y;
  }
  const padded = ([one, other]) => [one - 0.05 * (other - one), other + 0.05 * (other - one)];
  for (const axis of Object.keys(view)) view[axis] = padded(view[axis]);
  const [known, other] = view.x ? ["x", "y"] : ["y", "x"];
  if (!view[known] || view[other] || !panel[other].quantity) return view;
  const values = panel.marks.filter(({ kind }) => kind === "dots").flatMap(({ at: [x, y] }) => {
    const dots = { x, y };
    return dots[other].filter((_, i) => within(view[known], dots[known][i]));
  }).sort((a, b) => a - b);
  const strays = Math.floor(values.length / 50);
  if (values.length > 1) view[other] = padded([values[strays], values.at(-1 - strays)]);
  return view;
}
