// The search for a marker or a group, in the index of packing.py, which is unpacked when it is first needed.

const MOST_FOUND = 50;
let index;

function unpacked(text) {
  const characters = atob(text), bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}

async function readIndex() {
  const packed = JSON.parse(find("#index").textContent), names = await unpacked(packed.names).json();
  async function columns(text) {
    const bytes = new Uint8Array(await unpacked(text).arrayBuffer());
    const byte = (column, row, place) => bytes[(4 * column + place) * names.length + row] << (8 * place);
    return row => [0, 1, 2].map(column => [0, 1, 2, 3].reduce((sum, place) => sum | byte(column, row, place), 0));
  }
  return {
    names,
    lowered: names.map(name => name.toLowerCase()),
    ...(await unpacked(packed.labels).json()),
    places: await columns(packed.places),
    details: packed.details && (await columns(packed.details)),
  };
}

// Its group and position, or nothing if it is not on the map.
async function locate(marker) {
  const { names, groups, places } = await (index ??= readIndex()), row = names.indexOf(marker);
  const [group, , tenths] = row < 0 ? [-1] : places(row);
  return group < 0 ? {} : { group: groups[group], from: tenths / 10 };
}

function markerResult({ names, groups, notes, places, details }, row) {
  const [group, note, tenths] = places(row), cm = offset => ((tenths + offset) / 10).toFixed(1);
  const [below, above, error] = details ? details(row) : [];
  const figures = [cm(0), ...(details ? [`${cm(-below)} to ${cm(above)}`, `${(error / 10).toFixed(1)}%`] : [])];
  const cells = [groups[group] ?? "left out", ...figures.map(text => (group < 0 ? "" : text)), notes[note] ?? ""];
  return { name: names[row], cells, target: group >= 0 && { marker: names[row] } };
}

// Lists what holds the query in its name. Gives the address of the one result that it can only mean, if there is one.
async function listFound() {
  const known = await (index ??= readIndex()), typed = find("#query").value.trim(), query = typed.toLowerCase();
  if (!query) return find("#found").replaceChildren();
  const exact = [], partial = [];
  known.lowered.forEach((name, row) => name.includes(query) && (name === query ? exact : partial).push(row));
  const headings = ["Name", "Group", "Position (cM)", ...(known.details ? ["95% interval", "Miscoded"] : []), "Note"];
  const groups = known.groups.filter(name => name.toLowerCase().includes(query))
    .map(name => ({ name, cells: [name, ...headings.slice(3).fill(""), "a linkage group"], target: { group: name } }));
  const markers = rows => rows.slice(0, MOST_FOUND).map(row => markerResult(known, row));
  const closeness = ({ name }) => (name === typed) + (name.toLowerCase() === query);
  const results = [...groups, ...markers(exact), ...markers(partial)].sort((a, b) => closeness(b) - closeness(a)).slice(0, MOST_FOUND);
  if (!results.length) return find("#found").replaceChildren("No marker or group here has that in its name.");
  const rows = results.map(({ name, cells, target }) => {
    const link = target ? element("a", { href: `#${new URLSearchParams({ q: typed, ...target, chart: "map" })}` }, name) : name;
    return element("tr", {}, ...[link, ...cells].map(cell => element("td", {}, cell)));
  });
  const head = element("tr", {}, ...headings.map(heading => element("th", {}, heading))), total = groups.length + exact.length + partial.length;
  const count = total > MOST_FOUND ? `The first ${MOST_FOUND} of ${total.toLocaleString("en")}.` : "";
  find("#found").replaceChildren(element("p", { className: "aside" }, count), element("table", {}, head, ...rows));
  return (total === 1 || closeness(results[0]) > 0) && results[0].target;
}
