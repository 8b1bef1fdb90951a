"""Continuous models of a small lab, and arbitrary values of their parameters."""

from dataclasses import replace

import networkx as nx
import numpy as np

from planner.models.continuous.model import Model
from planner.models.continuous.point import Point
from planner.records.times import STEADY
from planner.search.score import Structure
from planner.simulation.world import build_world
from tests.support.labs import measure

GRAPH = nx.DiGraph(["ab", "bc", "ca", "cd", "de"])


def model_of(instrument, stage="surveying", in_blocks=False, times=(STEADY,), **options):
    cells = 1 if instrument == "bulk" else 300
    world = build_world(
        GRAPH, instrument, 1, targets=list("abd"), abundance_share=0.4, cells_per_well=cells, **options
    )
    conditions = ["control", *world.panel.reagents, list(world.panel.reagents)[:2]]
    days = [measure(world, conditions, 2, day) for day in (1, 2)]
    wells = (replace(well, block="AB"[k] * in_blocks) for k, day in enumerate(days) for well in day.wells)
    rng = np.random.default_rng(0)
    data = days[0].with_wells(replace(well, time=float(rng.choice(times))) for well in wells)
    reagents = dict(world.panel.reagents)
    reagents |= {
        name: own.model_copy(update={"ligand": True}) for name, own in reagents.items() if "a" in own.targets
    }
    if len(times) > 1:
        last = list(reagents)[-1]
        reagents[last] = reagents[last].model_copy(update={"effect": "mechanism", "targets": ()})
    return replace(Model.of(data, world.panel.model_copy(update={"reagents": reagents})), stage=stage)


def random_point(model, rng):
    """Any structure, with a hidden cause and a direct effect, near the centre of the prior."""
    size = model.links.nodes
    edges = [(a, b) for a in range(size) for b in range(size) if a != b and rng.random() < 0.3]
    structure = Structure.empty(size).toggled(edges, [(0, 2)])._replace(direct=frozenset([(1, 3)]))
    own = np.flatnonzero(rng.random(model.links.count) < 0.1)
    own = own[(own >= model.links.shared) & np.not_equal(*model.links.cells(own)[1:])]
    chosen = np.array(sorted(model.links.of(structure).union(own.tolist())))
    vector = np.concatenate(
        [model.layout.centre + rng.normal(0, 0.1, model.layout.size), rng.normal(0, 0.2, len(chosen))]
    )
    departures = rng.normal(0, 0.1, model.no_departures(chosen).departures.shape)
    anchors = rng.normal(0, 0.5, model.first_anchors().shape)
    anchors[1] **= 2
    return Point(model, chosen, vector, departures, anchors)


def moved(point, step):
    shared, local = np.split(step, [len(point.vector)])
    departures = point.local.departures + local.reshape(point.local.departures.shape)
    return Point(point.model, point.chosen, point.vector + shared, departures, point.anchors)
