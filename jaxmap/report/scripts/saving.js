// A chart as a file: what is on the screen, under its title.

const BORDER = 12, PNG_SCALE = 3;

function standalone(title, grid) {
  const frame = grid.getBoundingClientRect(), room = Math.ceil(frame.width);
  const lines = [
    ...wrapped(title, room, "bold").map(text => [text, "bold"]),
    ...wrapped(document.title, room).map(text => [text, "normal"]),
  ];
  const top = BORDER + LINE * lines.length + 6, width = room + 2 * BORDER, height = Math.ceil(top + frame.height + BORDER);
  const panels = [...grid.children].map(svg => {
    const { x, y } = svg.getBoundingClientRect(), copy = svg.cloneNode(true);
    return shape("g", { transform: `translate(${BORDER + x - frame.x} ${top + y - frame.y})` }, ...copy.children);
  });
  const heading = lines.map(([text, weight], i) => label(text, BORDER, BORDER + LINE * (i + 0.5), "start", { weight }));
  return sized(shape("svg", {}, shape("rect", { width, height, fill: "#ffffff" }), ...heading, ...panels), width, height);
}

async function asPng(text) {
  const image = element("img", { src: `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}` });
  await image.decode();
  const canvas = element("canvas", { width: PNG_SCALE * image.width, height: PNG_SCALE * image.height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise(resolve => canvas.toBlob(resolve));
}

async function save(name, format, title, grid) {
  hideTip();
  const text = new XMLSerializer().serializeToString(standalone(title, grid));
  const href = URL.createObjectURL(format === "png" ? await asPng(text) : new Blob([text], { type: "image/svg+xml" }));
  element("a", { href, download: `${name.replace(/[^\p{L}\p{N}.-]+/gu, "_")}.${format}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
