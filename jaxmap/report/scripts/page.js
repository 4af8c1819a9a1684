// Shows what the address names: a query `q`, a `group`, `marker` or `individual`, a stretch `from` `to`, and a `chart`.

const views = JSON.parse(find("#views").textContent);
let charts = [], turn = 0, ready;

const addressed = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

async function placeOf({ group, marker, individual, from, to }) {
  if (individual) return { group: "", name: individual, label: individual };
  const number = text => (Number.isFinite(parseFloat(text)) ? parseFloat(text) : undefined);
  const place = { group, name: marker, from: number(from), to: number(to), ...(marker && (await locate(marker))) };
  if (!place.group) return undefined;
  const ends = [place.from, place.to].filter(cm => cm !== undefined).map(cm => cm.toFixed(1));
  return { ...place, label: marker ?? (ends.length ? `${place.group}, ${ends.join(" to ")} cM` : place.group) };
}

async function show(scrolls) {
  if (!views.genome) return;
  const mine = ++turn, address = addressed(), place = await placeOf(address);
  const wanted = place?.group || views.groups[0]?.name, view = views.groups.find(({ name }) => name === wanted);
  const genome = await unpacked(views.genome).json();
  const group = view ? await unpacked(view.view).json() : { line: "not drawn in this page.", charts: [] };
  if (mine !== turn) return;
  for (const button of find("nav").children) button.ariaPressed = button.textContent === wanted;
  find("#line").textContent = `${wanted}: ${group.line}`;
  find("#genome").hidden = find("#group").hidden = false;
  const whole = place?.group && place.from === undefined ? { ...place, from: 0, to: Infinity } : place;
  const ofGenome = drawCharts(find("#genome .charts"), genome.charts, "", whole);
  const ofGroup = drawCharts(find("#group .charts"), group.charts, wanted, place);
  charts = [...ofGenome, ...ofGroup];
  const target = (place?.group ? ofGroup : charts).find(({ kind }) => kind === address.chart);
  if (place && target) target.approach();
  if (!scrolls || !address.chart) return;
  (target && target !== ofGroup[0] ? target.figure : find("#group")).scrollIntoView();
  target?.plots.at(-1).svg.focus({ preventScroll: true });
}

function go(address, record) {
  history[record](null, "", `#${new URLSearchParams(address)}`);
  return (ready = show(false));
}

async function search() {
  const target = await listFound(), q = find("#query").value.trim();
  // Redrawing at each letter would be slow, so the charts change only when what is marked does.
  const { q: _, ...before } = addressed(), address = { ...(q && { q }), ...target };
  if (target || Object.keys(before).length) await go(address, "replaceState");
  else history.replaceState(null, "", `#${new URLSearchParams(address)}`);
}

async function follow() {
  const { q, marker } = addressed();
  find("#query").value = q ?? marker ?? "";
  if (index || find("#query").value) await listFound();
  await show(true);
}

find("nav").append(...views.groups.map(({ name }) => element("button", { onclick: () => go({ group: name }, "pushState") }, name)));
find("#query").oninput = search;
find("#query").onkeydown = async ({ key }) => key === "Enter" && (await search(), find("#found a")?.click());
addEventListener("hashchange", () => (ready = follow()));
// A link to the present address changes nothing by itself.
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && (ready = follow()));
let drawnWidth = document.body.clientWidth;
addEventListener("resize", () => drawnWidth !== (drawnWidth = document.body.clientWidth) && charts.forEach(chart => chart.draw()));
let folded = [];
addEventListener("beforeprint", () => (folded = [...document.querySelectorAll("details:not([open])")]).forEach(each => (each.open = true)));
addEventListener("afterprint", () => folded.forEach(each => (each.open = false)));
ready = follow();
