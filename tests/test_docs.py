"""The manual's examples run, its links resolve, and its reference is whole."""

import inspect
import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest

import jaxmap
from jaxmap.cli import COMMANDS, main

ROOT = Path(__file__).resolve().parents[1]
README, TUTORIAL, REFERENCE = ROOT / "README.md", ROOT / "docs/tutorial.md", ROOT / "docs/reference.md"
PAGES = [README, *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, *languages):
    return [block for block in FENCED.findall(page.read_text(encoding="utf-8")) if block[0] in languages]


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def tutorial(tmp_path_factory):
    """The folder that following it leaves. Commands run in this process, so that they share its compiles."""
    folder, names = tmp_path_factory.mktemp("tutorial"), {}
    with chdir(folder):
        for language, code in blocks(TUTORIAL, "sh", "python"):
            if language == "python":
                exec(code, names)
                continue
            for program, *arguments in map(shlex.split, code.replace("\\\n", "").splitlines()):
                assert program == "jaxmap"
                assert main(arguments) == 0, arguments
    return folder


def test_the_tutorial_finds_the_chromosomes_and_the_planted_faults(tutorial):
    fit = jaxmap.load(tutorial / "map")
    both = fit.map.merge(pd.read_csv(tutorial / "sim/truth.csv"), on="marker", suffixes=("", "_true"))
    assert both["group"].isna().equals(both["chrom"] == 0)
    assert both["group"].nunique() == 5
    for _, group in both.groupby("group"):
        assert group["chrom"].nunique() == 1
        assert abs(group["cM"].corr(group["cM_true"])) > 0.97
    assert fit.individuals["id"][~fit.individuals["used"]].tolist() == ["i151", "i152"]
    assert (tutorial / "map/report.html").exists()


def test_the_tutorial_exports_the_curated_map_with_its_trait(tutorial):
    noisy = set((tutorial / "noisy.txt").read_text().split())
    placed = set(jaxmap.load(tutorial / "map").map.dropna(subset="group")["marker"])
    exported = jaxmap.read(tutorial / "curated/rqtl.csv")
    assert noisy
    assert set(exported.markers) == placed - noisy
    assert "height" in exported.phenotypes
    assert {"i151", "i152"} & set(exported.individuals) == {"i152"}
    assert "A01" in set(jaxmap.load(tutorial / "curated").map["group"])
    assert list((tutorial / "curated/figures").glob("*.pdf"))


def test_the_tutorials_scan_finds_the_qtl(tutorial):
    if not shutil.which("Rscript") or subprocess.run(["Rscript", "-e", "library(qtl)"], capture_output=True).returncode:
        pytest.skip("needs R and its package qtl")
    ((_, code),) = blocks(TUTORIAL, "r")
    (tutorial / "scan.R").write_text(code)
    done = subprocess.run(["Rscript", "scan.R"], cwd=tutorial, capture_output=True, text=True, check=True)
    _, group, position, lod = done.stdout.splitlines()[-1].split()
    marker = jaxmap.load(tutorial / "curated").map.set_index("marker").loc["m001"]
    assert group == marker["group"]
    assert abs(float(position) - marker["cM"]) < 10
    assert float(lod) > 5


def test_the_readmes_python_example(tutorial):
    ((_, code),) = blocks(README, "python")
    with chdir(tutorial / "sim"):
        exec(code, {})
    assert len(jaxmap.load(tutorial / "sim/my-map").summary["groups"]) == 5


@pytest.mark.parametrize("name", ["results", "curation", "assembly", "ecosystem"])
def test_python_examples_run_on_the_tutorials_map(tutorial, name):
    truth = pd.read_csv(tutorial / "sim/truth.csv").query("chrom > 0")
    truth.assign(bp=(truth["cM"] * 1e6).round())[["marker", "chrom", "bp"]].to_csv(
        tutorial / "positions.csv", index=False
    )
    examples, names = blocks(ROOT / f"docs/{name}.md", "python"), {"jaxmap": jaxmap}
    assert examples
    with chdir(tutorial):
        for _, code in examples:
            exec(code, names)


def test_every_command_in_the_manual_is_understood(tmp_path, monkeypatch):
    """They are parsed and not run, since most name the reader's own files."""
    monkeypatch.setattr("jaxmap.cli.prepare", lambda *_: None)
    for name in COMMANDS:
        monkeypatch.setattr(f"jaxmap.cli.{name}.run", lambda _: None)
    monkeypatch.chdir(tmp_path)
    code = "".join(code for page in PAGES for _, code in blocks(page, "sh", "")).replace("\\\n", "")
    commands = [shlex.split(line, comments=True) for line in re.findall(r"^jaxmap (.*)", code, re.MULTILINE)]
    assert len(commands) > len(COMMANDS)
    for arguments in commands:
        for names in (argument[1:] for argument in arguments if argument.startswith("@")):
            Path(names).touch()
        assert main(arguments) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    def resolves(link):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(link)] == []


def test_the_reference_lists_every_public_name_and_subcommand():
    assert set(re.findall(r"^\| `jaxmap\.(\w+)", prose(REFERENCE), re.MULTILINE)) == set(jaxmap.__all__)
    assert set(re.findall(r"^\| `jaxmap (\w+)", prose(REFERENCE), re.MULTILINE)) == set(COMMANDS)


def test_the_reference_lists_every_option_of_fit():
    table = prose(REFERENCE).partition("## Options of `fit`")[2].partition("\n## ")[0]
    first_column = " ".join(re.findall(r"^\|([^|]*)", table, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_column)) == set(inspect.signature(jaxmap.fit).parameters)
