// Making elements and measuring text. A user's text reaches the page only as a text node.

const SVG = "http://www.w3.org/2000/svg", FAMILY = "system-ui, sans-serif", SIZE = 12, LINE = 15;
const INK = "#1a1a1a", RULE = "#666666";
const find = selector => document.querySelector(selector);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const ruler = document.createElement("canvas").getContext("2d");

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function widthOf(text, weight = "normal") {
  ruler.font = `${weight} ${SIZE}px ${FAMILY}`;
  return ruler.measureText(text).width;
}

const widest = texts => Math.max(0, ...texts.map(text => widthOf(text)));

// `y` is the middle of the line. Upright text reads from the bottom.
function label(text, x, y, anchor = "start", { upright = false, weight = "normal" } = {}) {
  const transform = `translate(${x.toFixed(1)} ${y.toFixed(1)})${upright ? " rotate(-90)" : ""}`;
  const writable = text.replace(/[\x00-\x1f]/g, " "); // XML has no way to hold these
  return shape("text", { transform, y: 0.35 * SIZE, "text-anchor": anchor, "font-weight": weight }, writable);
}

function fitted(text, room, weight = "normal") {
  let kept = [...text];
  if (widthOf(text, weight) <= room) return text;
  while (kept.length > 1 && widthOf(`${kept.join("")}…`, weight) > room) kept = kept.slice(0, -1);
  return `${kept.join("")}…`;
}

function wrapped(text, room, weight = "normal") {
  const lines = [];
  for (const word of text.split(" ")) {
    if (lines.length && widthOf(`${lines.at(-1)} ${word}`, weight) <= room) lines.push(`${lines.pop()} ${word}`);
    else lines.push(fitted(word, room, weight));
  }
  return lines;
}

function sized(svg, width, height) {
  const attributes = { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FAMILY, "font-size": SIZE, fill: INK };
  for (const [name, value] of Object.entries(attributes)) svg.setAttribute(name, value);
  return svg;
}
