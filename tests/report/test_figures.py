from dataclasses import replace
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import planner
from planner.records.network import Network
from planner.simulation.world import build_world
from tests.support.drawn_networks import AWKWARD_NAMES, pathway, present, ring, tangle
from tests.support.labs import measure


def drawn(plot, *arguments, size=(6, 6), **options):
    figure = Figure(figsize=size)
    ax = plot(*arguments, ax=figure.add_subplot(), **options)
    figure.savefig(BytesIO(), format="png")
    return ax


def overlapping_labels(ax):
    extents = [(text.get_text(), text.get_window_extent()) for text in ax.texts]
    return [(a, b) for (a, first), (b, second) in combinations(extents, 2) if first.overlaps(second)]


@pytest.mark.parametrize("size", [(3, 3), (12, 9)])
def test_names_fit_their_boxes_on_axes_of_any_size(size):
    ax = drawn(planner.plot, pathway(), size=size, breakers=["Mek"])
    by_id = {artist.get_gid(): artist for artist in (*ax.patches, *ax.texts)}
    for number in range(14):
        box, name = (by_id[f"box-{number}{part}"].get_window_extent() for part in ("", "-name"))
        assert box.fully_contains(*name.min) and box.fully_contains(*name.max)
        assert name.height > 0.35 * box.height
    assert not overlapping_labels(ax)


def test_the_key_lists_only_the_marks_in_use():
    def key(network):
        return {text.get_text() for text in drawn(planner.plot, network).texts} - set(network.variables)

    assert key(ring("abc")) == {"activates", "on a loop", "feeds back", "direction from the fit alone"}
    assert {"inhibits", "undecided", "direction undecided", "hidden common cause"} <= key(pathway())


def test_only_an_edge_without_doubts_is_solid():
    tested = replace(present("a", "b"), oriented_by=("anti-a",))
    edges = tested, present("b", "c"), replace(tested, source="c", target="d", could_be_confounded=True)
    ax = drawn(planner.plot, Network.from_edges("abcd", edges, "joint"))
    styles = {patch.get_gid(): patch.get_linestyle() for patch in ax.patches}
    assert styles["edge-0"] == "solid" and len({styles[f"edge-{number}"] for number in range(3)}) == 3


def test_without_axes_a_new_figure_has_the_pictures_own_size():
    ax = planner.plot(tangle(20))
    pyplot.close(ax.figure)
    assert np.allclose(ax.figure.get_size_inches() * 72, (ax.viewLim.width, -ax.viewLim.height), atol=1)


def test_awkward_names_are_text_in_an_svg(tmp_path):
    planner.save_figure(ring(AWKWARD_NAMES), tmp_path / "network.svg")
    texts = ElementTree.parse(tmp_path / "network.svg").iterfind(".//{*}text")
    assert set(AWKWARD_NAMES) <= {text.text for text in texts}


@pytest.mark.parametrize(("name", "start"), [("a.svg", b"<?xml"), ("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_each_format_is_the_same_every_time(tmp_path, name, start):
    contents = []
    for _ in range(2):
        planner.save_figure(ring((*AWKWARD_NAMES, r"$\nonsense{$")), tmp_path / name)
        contents.append((tmp_path / name).read_bytes())
    assert contents[0].startswith(start)
    assert contents[0] == contents[1]


def test_one_variable_is_a_picture_too():
    assert [
        text.get_text() for text in drawn(planner.plot, Network.from_edges(["a"], [], "joint")).texts
    ] == ["a"]


def test_mistakes_are_named(tmp_path):
    with pytest.raises(planner.InputError, match=r"\.svg"):
        planner.save_figure(pathway(), tmp_path / "network.jpg")
    with pytest.raises(planner.InputError, match="Did you mean 'Mek'"):
        planner.plot(pathway(), breakers=["MEK"])


@pytest.mark.parametrize(("oracle", "cells"), [("linear", 30), ("linear", 1), ("discrete", 30)])
def test_awkward_names_are_legible_in_the_other_figures(oracle, cells):
    world = build_world(
        ring(AWKWARD_NAMES).to_networkx(), oracle, targets=AWKWARD_NAMES[:4], cells_per_well=cells
    )
    measurements = measure(world, replicates=3)
    heat_map = drawn(planner.plot_responses, measurements, world.panel)
    evidence = drawn(planner.plot_evidence, "NF-κB", "$x$", measurements, world.panel)
    for ax, names in ((heat_map, AWKWARD_NAMES), (evidence, ("NF-κB", "$x$"))):
        assert {*names, *world.panel.reagents} <= {text.get_text() for text in ax.texts}
        assert not any(text.get_parse_math() for text in ax.texts)
        assert not overlapping_labels(ax)
