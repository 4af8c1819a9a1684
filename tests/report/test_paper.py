from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure

import jaxmap
from jaxmap.cli import main
from jaxmap.cli.plot import KINDS_HELP
from jaxmap.report.figures.catalogue import KINDS


@pytest.fixture(scope="module")
def folder(awkward_fit, tmp_path_factory):
    awkward_fit.save(path := tmp_path_factory.mktemp("built"))
    return path


def test_the_figure_holds_the_map(awkward_fit):
    figure = jaxmap.plot(awkward_fit, "map", "LG1")
    assert isinstance(figure, Figure)
    rows = awkward_fit.map[awkward_fit.map.group == "LG1"]
    assert figure.axes[1].lines[0].get_xdata() == pytest.approx(rows.cM.to_numpy(), abs=1e-3)


def test_a_kind_with_no_whole_map_form_shows_every_group(awkward_fit):
    assert len(jaxmap.plot(awkward_fit, "physical").axes) == 3


@pytest.mark.parametrize(("kind", "group"), [("heatmap", None), ("heatmap", "LG1"), ("map", None), ("classic", None)])
def test_no_label_is_cut_off(awkward_fit, outbred_fit, kind, group):
    for figure in (jaxmap.plot(fit, kind, group) for fit in (awkward_fit, outbred_fit)):
        figure.savefig(BytesIO())
        inked = figure.get_tightbbox()
        assert (inked.min >= 0).all() and (inked.max <= figure.get_size_inches()).all()


def test_the_command_writes_every_kind_with_names_as_text(folder, tmp_path):
    assert main(["plot", str(folder), "--group", "<i>$x^$", "--format", "svg", "--out", str(tmp_path)]) == 0
    assert {file.name.split("_")[0] for file in tmp_path.iterdir()} == set(KINDS) - {"translocation", "individuals"}
    assert all("<i>$x^$" in ElementTree.parse(file).getroot().itertext() for file in tmp_path.iterdir())


@pytest.mark.parametrize(("kind", "form", "start"), [("heatmap", "png", b"\x89PNG"), ("map", "pdf", b"%PDF")])
def test_the_command_writes_the_whole_map(folder, kind, form, start):
    assert main(["plot", str(folder), "--kind", kind, "--format", form, "--dpi", "100"]) == 0
    assert (folder / "figures" / f"{kind}.{form}").read_bytes().startswith(start)


def test_the_help_names_every_kind():
    assert set(KINDS_HELP.replace(" or ", ", ").split(", ")) == set(KINDS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--kind", "pie"], "Give one of map, heatmap"),
        (["--group", "LG9"], "Its groups are LG1"),
        (["--kind", "individuals", "--group", "LG1"], "Leave out the group"),
        (["--kind", "translocation"], "found none"),
        (["--region", "0", "9"], "and a group"),
        (["--group", "LG1", "--region", "9", "0"], "the lesser first"),
        (["--group", "LG1,LG3", "--region", "900", "999"], "widen the region"),
    ],
)
def test_a_refusal_gives_the_way_out_and_writes_nothing(folder, tmp_path, capsys, arguments, message):
    assert main(["plot", str(folder), *arguments, "--out", str(tmp_path / "figures")]) == 2
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_a_fit_with_no_group_has_nothing_to_plot(unlinked_fit):
    with pytest.raises(jaxmap.InputError, match="no linkage group"):
        jaxmap.plot(unlinked_fit, "map")


def test_the_classic_map_names_the_markers_of_a_region_in_order(outbred_fit):
    rows = outbred_fit.map[outbred_fit.map.cM.between(10, 40)]
    texts = jaxmap.plot(outbred_fit, "classic", ["LG1", "LG2"], (10, 40)).axes[0].texts
    names = [name for text in texts for name in text.get_text().split(", ") if name in set(outbred_fit.map.marker)]
    assert names == rows.marker.tolist()


def test_the_classic_map_of_a_dense_group_stays_legible_and_says_what_it_leaves_out(tagged, monkeypatch):
    monkeypatch.setattr("jaxmap.report.figures.classic._OF_ALL", 20)
    figure = jaxmap.plot(tagged[1], "classic")
    figure.draw_without_rendering()
    texts = figure.axes[0].texts
    assert f"20 of {tagged[1].summary['groups'][0]['bins']} bins are named" in texts[1].get_text()
    assert not any(one.overlaps(other) for one, other in combinations([text.get_window_extent() for text in texts], 2))
