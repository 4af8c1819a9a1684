// The ticks of an axis for the range in view and the pixels at hand. No two of their texts touch.

const ROW = 16; // pixels for a line of text, with space around it

const within = ([one, other], value) => value >= Math.min(one, other) && value <= Math.max(one, other);

function roundTicks({ whole }, range, most) {
  const low = Math.min(...range), high = Math.max(...range), rough = Math.max((high - low) / most, whole ? 1 : 1e-9);
  const step = [1, 2, 5, 10].map(factor => factor * 10 ** Math.floor(Math.log10(rough))).find(size => size >= rough * 0.999);
  const first = Math.ceil(low / step), count = Math.floor(high / step) - first + 1;
  const text = at => at.toLocaleString("en", { maximumFractionDigits: 9 });
  return Array.from({ length: count }, (_, i) => (first + i) * step + 0).map(at => ({ at, text: text(at) }));
}

// Each tick stands at a marker and gives that marker's own position. The ends and the sides of wide gaps come first.
function positionTicks({ cm }, steps) {
  const decimals = cm[steps.at(-1)] - cm[steps[0]] < 20 ? 1 : 0;
  const afterGaps = steps.slice(1).sort((a, b) => cm[b] - cm[b - 1] - (cm[a] - cm[a - 1])).slice(0, 2);
  return [steps[0], steps.at(-1), ...afterGaps, ...steps].map(at => ({ at, text: cm[at].toFixed(decimals) }));
}

// Earlier ticks win.
function spread(ticks, pixelsPerUnit, extent) {
  const kept = [];
  for (const tick of ticks) {
    const isClear = other => Math.abs(tick.at - other.at) * pixelsPerUnit >= (extent(tick) + extent(other)) / 2 - 0.01;
    if (kept.every(isClear)) kept.push(tick);
  }
  return kept;
}

function ticksOf(axis, range, pixels, isAcross) {
  const scale = pixels / Math.abs(range[1] - range[0]);
  const level = (ticks, space) => spread(ticks, scale, ({ text }) => (isAcross ? widthOf(text) : ROW) + space);
  if (axis.quantity) {
    return { ticks: level(roundTicks(axis, range, Math.max(pixels / (isAcross ? 60 : 30), 2.5)), 4), title: axis.label };
  }
  let ticks = axis.ticks.map((at, i) => ({ at, text: axis.texts[i] })), title = axis.label;
  if (axis.cm.length) {
    const steps = [...axis.cm.keys()].filter(step => within(range, step));
    if (scale < ROW - 0.01 && steps.length) {
      return { ticks: level(positionTicks(axis, steps), 24), title: "Markers in map order (cM)" };
    }
    [ticks, title] = [steps.map(at => ({ at, text: axis.names[at] })), ""];
  }
  ticks = ticks.filter(({ at, text }) => text && within(range, at));
  if (isAcross && level(ticks, 6).length === ticks.length) return { ticks, title };
  return { ticks: spread(ticks, scale, () => ROW), title, upright: isAcross };
}
