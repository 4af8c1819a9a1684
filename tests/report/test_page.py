"""The report in headless Chromium."""

import shutil
import subprocess
import sys

import pytest

import jaxmap.report.page
from jaxmap.report.page import write_report

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
INKED = """canvases => canvases.map(
    c => c.getContext("2d").getImageData(0, 0, c.width, c.height).data
        .some((v, i, all) => i % 4 == 2 && v > all[i - 2] + 40)
)"""


@pytest.fixture(scope="module")
def browser():
    if (program := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a fit's report, and afterwards checks that it logged nothing and asked for nothing else."""
    path, page, logged, requests = tmp_path / "report.html", browser.new_page(offline=True), [], []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: logged.append(message.text))
    page.on("pageerror", lambda error: logged.append(error))
    page.on("request", lambda request: requests.append(request.url))

    def show(fit):
        write_report(fit, path)
        page.goto(path.as_uri())
        page.evaluate("ready")
        return page

    yield show
    page.close()
    assert not logged and set(requests) == {path.as_uri()}


def search(page, query):
    page.fill("#query", query)
    page.evaluate("search()")
    return page.locator("#found tr:has(td)").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.textContent))")


def test_names_that_look_like_html_stay_text(opened, awkward_fit, awkward):
    page = opened(awkward_fit)
    for name in awkward:
        assert search(page, name)[0][0] == name
    assert search(page, "<B>EMPTY") == [["<b>empty</b>", "left out", "", "", "", "empty"]]
    assert page.locator("nav button").all_text_contents() == ["LG1", "<i>$x^$", "LG3"]
    assert page.title() == f"Linkage map of {awkward[0]}"
    assert awkward[0] in page.text_content("details:nth-of-type(2)")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 3)


def test_a_found_marker_leads_to_its_group(opened, awkward_fit):
    page, row = opened(awkward_fit), awkward_fit.map[awkward_fit.map.group == "LG3"].iloc[5]
    name, group, cm, interval, error, _ = search(page, row.marker)[0]
    assert (name, group) == (row.marker, "LG3")
    figures = [cm, *interval.split(" to "), error.rstrip("%")]
    assert list(map(float, figures)) == pytest.approx([row.cM, row.cM_low, row.cM_high, 100 * row.error], abs=0.051)
    page.locator("#found button").first.click()
    page.locator("#line", has_text="LG3:").wait_for()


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
    assert page.locator("#genome canvas").evaluate_all(INKED) == [True] * 5
    # The parents' bars are black, and everything else has some blue.
    assert page.locator("#group canvas").evaluate_all(INKED) == [False] + [True] * 14
    page.locator("#group figure", has_text="Graphical genotypes").locator("canvas").first.hover()
    assert page.text_content("#tip").split("\n")[0] in outbred_fit.genotypes.individuals


def test_a_fit_with_no_group_says_so(opened, unlinked_fit):
    page = opened(unlinked_fit)
    assert "No two markers are linked" in page.inner_text("body") and not page.locator("canvas").count()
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
