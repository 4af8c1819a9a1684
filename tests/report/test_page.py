"""The report in headless Chromium."""

import shutil
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import jaxmap.report.page
from jaxmap.inference.orders import Orders, orders_table
from jaxmap.report.listings import listings
from jaxmap.report.page import write_report
from jaxmap.results.assembly.conflicts import COLUMNS

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
BLUISH = """panels => panels.map(svg => !!svg.querySelector("image") || [...svg.querySelectorAll(".data path")].some(
    path => path.getBBox().width > 0 && /0072B2|56B4E9/.test(path.getAttribute("stroke") + path.getAttribute("fill"))
))"""
ILLEGIBLE = """panels => panels.flatMap(svg => {
    const frame = svg.getBoundingClientRect(), texts = [...svg.querySelectorAll("text")];
    const boxes = texts.map(text => text.getBoundingClientRect());
    const shared = (a, b) => [
        Math.min(a.right, b.right) - Math.max(a.left, b.left), Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top)
    ];
    const isCut = box => shared(box, frame)[0] < box.width - 1 || shared(box, frame)[1] < box.height - 1;
    const meets = (box, i) => boxes.slice(0, i).some(other => shared(box, other).every(length => length > 1));
    const isTiny = box => Math.max(box.width, box.height) < 11;
    return texts.filter((_, i) => isCut(boxes[i]) || meets(boxes[i], i) || isTiny(boxes[i])).map(t => t.textContent);
})"""
HIDDEN_CELLS = """cells => cells.filter(cell => {
    const box = cell.getBoundingClientRect(), frame = cell.closest("div").getBoundingClientRect();
    const right = Math.min(frame.right, innerWidth);
    return !cell.checkVisibility() || box.right > right + 1 || box.bottom > frame.bottom + 1;
}).length"""
PANELS = ".panels > svg"


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a fit's report, and afterwards checks that it logged nothing and asked for nothing else."""
    path, page, logged, requests = tmp_path / "report.html", browser.new_page(offline=True, has_touch=True), [], []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", lambda error: logged.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def show(fit, width=1200):
        page.set_viewport_size({"width": width, "height": 800})
        write_report(fit, path)
        page.goto(path.as_uri())
        page.evaluate("ready")
        return page

    yield show
    page.close()
    assert not logged and {url.partition("#")[0] for url in requests} == {path.as_uri()}


def search(page, query):
    page.fill("#query", query)
    page.evaluate("search()")
    return page.locator("#found tr:has(td)").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def follow(page, link):
    link.click()
    page.wait_for_function("href => location.href === href", arg=link.evaluate("link => link.href"))
    page.evaluate("new Promise(done => setTimeout(done)).then(() => ready)")


def chart(page, kind):
    return page.locator(f"#group figure[data-kind={kind}]")


def marked(page, section):
    return page.locator(f"{section} figure:has(.marked)").evaluate_all("all => all.map(each => each.dataset.kind)")


def test_names_that_look_like_html_stay_text(opened, awkward_fit, awkward):
    page, length = opened(awkward_fit), awkward_fit.summary["length"]
    for name in awkward:
        assert search(page, name)[0][0] == name
    assert search(page, "<B>EMPTY") == [["<b>empty</b>", "left out", "", "", "", "empty"]]
    assert page.locator("nav button").all_text_contents() == ["LG1", "<i>$x^$", "LG3"]
    assert page.title() == f"Linkage map of {awkward[0]} (dh, 41 markers in 3 groups, {length:.1f} cM, curated)"
    assert awkward[0] in page.text_content("details:nth-of-type(2)")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


def test_a_found_marker_leads_to_its_group(opened, awkward_fit):
    page, row = opened(awkward_fit), awkward_fit.map[awkward_fit.map.group == "LG3"].iloc[5]
    name, group, cm, interval, error, _ = search(page, row.marker)[0]
    assert (name, group) == (row.marker, "LG3")
    figures = [cm, *interval.split(" to "), error.rstrip("%")]
    assert list(map(float, figures)) == pytest.approx([row.cM, row.cM_low, row.cM_high, 100 * row.error], abs=0.051)
    follow(page, page.locator("#found a").first)
    for _ in range(2):
        assert page.text_content("#line").startswith("LG3:") and page.input_value("#query") == row.marker
        assert marked(page, "#genome") == ["map", "heatmap"]
        assert marked(page, "#group") == ["map", "heatmap", "physical", "genotypes", "quality", "graph", "convergence"]
        page.reload()
        page.evaluate("ready")
    heat = chart(page, "heatmap")
    line, name = (
        heat.locator(".marked").first.bounding_box(),
        heat.locator(".across text", has_text=name).bounding_box(),
    )
    assert name["x"] < line["x"] < name["x"] + name["width"]


def test_a_group_is_found_and_marked_and_the_address_keeps_it(opened, awkward_fit):
    page = opened(awkward_fit)
    assert search(page, "<I>$x^$")[0][0] == "<i>$x^$"
    page.reload()
    page.evaluate("ready")
    assert page.text_content("#line").startswith("<i>$x^$:") and marked(page, "#genome") == ["map", "heatmap"]


def test_a_doubt_leads_to_its_place_on_the_chart_with_the_evidence(opened, unsettled_fit):
    page = opened(unsettled_fit)
    page.click("nav button >> text=LG3")
    follow(page, page.locator(".verdict li a", has_text="R-hat of the order"))
    assert page.text_content("#line").startswith("LG1:") and page.text_content(".judgement").endswith("from LG1.")
    assert 0 < chart(page, "convergence").locator(".marked").bounding_box()["y"] < 800


def test_every_row_and_column_is_printed(opened, enlarge):
    fit = enlarge(62, 2)
    lost = pd.DataFrame({"marker": [f"lost_{'x' * 90}{number}" for number in range(150)], "note": "unlinked"})
    conflict = ("inversion", "scaffold_" + "9" * 30, 10**8, 2 * 10**8, 9, "LG1", 0, 1, "LG1", 1, 1, "a" * 40, "b" * 40)
    conflicts = pd.DataFrame([conflict] * 30, columns=COLUMNS).assign(converged=True)
    page = opened(replace(fit, map=pd.concat([fit.map, lost], ignore_index=True), tables={"conflicts": conflicts}), 680)
    assert page.locator("td").evaluate_all(HIDDEN_CELLS)
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator("tbody").evaluate_all("all => all.map(body => body.rows.length)")[:4] == [62, 150, 1, 30]
    assert page.locator("td").evaluate_all(HIDDEN_CELLS) == 0


@pytest.mark.parametrize("width", [390, 1200])
def test_no_label_is_clipped_or_overprinted(opened, awkward_fit, outbred_fit, enlarge, width):
    for fit in (awkward_fit, outbred_fit, enlarge(30, 40)):
        page = opened(fit, width)
        search(page, fit.map.marker[3])
        assert page.locator(PANELS).evaluate_all(ILLEGIBLE) == []
        page.evaluate("charts.forEach(chart => chart.zoom(0.25))")
        assert page.locator(PANELS).evaluate_all(ILLEGIBLE) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_a_chart_is_saved_with_its_title_and_legend(opened, awkward_fit):
    page, files = opened(awkward_fit), {}
    page.click("nav button >> nth=1")
    page.evaluate("ready")
    for form in ("SVG", "PNG"):
        with page.expect_download() as saving:
            chart(page, "genotypes").get_by_label(f"Save as {form}").click()
        files[form] = saving.value.path()
    drawing = ElementTree.parse(files["SVG"]).getroot()
    assert {"<i>$x^$: Graphical genotypes", "Probably miscoded"} <= set(drawing.itertext())
    pixels = imread(files["PNG"], "png")
    assert pixels.shape[1] == 3 * int(drawing.get("width")) and (pixels[..., 2] - pixels[..., 0] > 0.4).mean() > 0.15


def test_a_dragged_box_fills_the_chart_until_all_is_shown_again(opened, awkward_fit):
    page = opened(awkward_fit)
    figure, dots = chart(page, "physical"), chart(page, "physical").locator(".data path").first
    figure.scroll_into_view_if_needed()
    whole = dots.bounding_box()
    page.mouse.move(whole["x"] + 0.4 * whole["width"], whole["y"] + 0.4 * whole["height"])
    page.mouse.down()
    page.mouse.move(whole["x"] + 0.6 * whole["width"], whole["y"] + 0.6 * whole["height"])
    page.mouse.up()
    assert dots.bounding_box()["height"] == pytest.approx(5 * whole["height"], rel=0.1)
    figure.get_by_label("Show all").click()
    assert dots.bounding_box()["height"] == pytest.approx(whole["height"])


def test_values_are_read_by_key_and_by_tap_and_go_on_scrolling(opened, awkward_fit):
    page, row = opened(awkward_fit, 390), awkward_fit.map.iloc[1]
    panel = chart(page, "map").locator(PANELS).last
    panel.focus()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    for _ in range(2):
        page.keyboard.press("ArrowRight")
    name, position = page.inner_text("#tip").split("\n")
    assert name == row.marker and float(position.split()[-1]) == pytest.approx(row.cM, abs=0.01)
    dot = page.locator("#cursor").bounding_box()
    page.keyboard.press("Escape")
    assert page.is_hidden("#tip")
    page.touchscreen.tap(dot["x"] + 5, dot["y"] + 5)
    assert page.is_visible("#tip") and page.inner_text("#tip").startswith(row.marker)
    page.evaluate("scrollBy(0, 50)")
    page.locator("#tip").wait_for(state="hidden")


def test_the_likeliest_orders_are_listed_with_their_differences_marked(opened, awkward_fit):
    names, orders = awkward_fit.map.marker[:4].to_numpy(), np.array([[0, 1, 2, 3], [0, 2, 1, 3]])
    table = orders_table({"LG1": (names, Orders(orders, np.array([0.7, 0.3])))})
    page = opened(replace(awkward_fit, tables={"orders": table}))
    assert " – ".join(names) in page.locator("td").all_text_contents()
    assert page.locator("mark").all_text_contents() == [names[2], names[1]]
    assert " – ".join(awkward_fit.map.marker[awkward_fit.map.group == "LG3"][5:8]) in listings(awkward_fit)


def test_an_outbred_family_has_every_chart_drawn(opened, outbred_fit):
    page = opened(outbred_fit)
    assert page.locator("#group h3").all_text_contents() == [
        "Map",
        "Recombination and LOD",
        "Graphical genotypes",
        "Miscoding, missing calls and distortion",
        "Marker graph",
        "Crossovers per individual",
        "Convergence",
    ]
    assert page.locator(f"#genome {PANELS}").evaluate_all(BLUISH) == [True] * 5
    # The parents' bars are black, and everything else has some blue.
    assert page.locator(f"#group {PANELS}").evaluate_all(BLUISH) == [False] + [True] * 15
    page.locator("#group figure", has_text="Graphical genotypes").locator(".data").first.hover()
    assert page.text_content("#tip").split("\n")[0] in outbred_fit.genotypes.individuals


def test_a_fit_with_no_group_says_so(opened, unlinked_fit):
    page = opened(unlinked_fit)
    assert "No two markers are linked" in page.inner_text("body") and not page.locator("svg").count()
    assert search(page, unlinked_fit.map.marker[0])[0][1] == "left out"


def test_many_tiny_groups_are_all_searched(opened, enlarge):
    page = opened(many := enlarge(62, 2))
    assert "60 of the 62 groups are drawn" in page.inner_text("#group")
    assert search(page, many.map.marker.iloc[-1])[0][1] == "LG62"


def test_a_search_that_cannot_hold_every_marker_says_so(opened, enlarge, monkeypatch, tmp_path):
    large, path = enlarge(2, 30_000), tmp_path / "report.html"
    assert opened(large).text_content("#limits") == ""
    for share, words, finds in ((0.999, "finds every marker", True), (0.7, "only one marker in", False)):
        monkeypatch.setattr(jaxmap.report.page, "MOST_BYTES", most := int(share * path.stat().st_size))
        page = opened(large)
        assert path.stat().st_size <= most and words in page.text_content("#limits")
        assert bool(search(page, large.map.marker[1])) == finds


def test_the_report_needs_neither_jax_nor_matplotlib(awkward_fit, tmp_path):
    awkward_fit.save(tmp_path)
    script = (
        "import sys, jaxmap.report.page; jaxmap.report.page.write_report(jaxmap.load('.'), 'again.html'); "
        "print(*{'jax', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not done.stdout.strip()
