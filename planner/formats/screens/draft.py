"""A panel drafted from a screen's h5ad file."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import yaml

from planner.arrays import Ints
from planner.errors import InputError
from planner.formats.instruments.h5ad import Layer, gene_namings, open_h5ad
from planner.formats.screens.guide_names import GuideNames, says_several
from planner.formats.screens.guides import Label, distinct_labels
from planner.formats.screens.h5ad import chosen_counts, fullest_layers
from planner.formats.screens.responsive import ranked_genes
from planner.formats.screens.roles import label_texts, role_headings
from planner.records.names import fold
from planner.records.panel_rules import MOST_GENES, MOST_GUIDES, WELL_COLUMNS
from planner.records.panel_sections import MOST_WELLS, Files
from planner.records.wording import count, count_nodes, listing

_USUAL_GENES = 1000
_CELLS_PER_WELL, _BATCHES = 50, 3
# Of the cells with guides. The few with more guides than these are mostly doublets.
_MOST_CELLS = 0.8
_HEADING = """\
# Drafted from a screen's h5ad file. Check each guide's target; a guide that activates needs `direction: up`.
# The variables are the targets, then the genes that respond most to the guides.
# The budget, in wells of `cells_per_well` cells, is for further rounds, together as large as this screen.
"""


class Draft(NamedTuple):
    text: str
    notes: list[str]


@dataclass(frozen=True)
class _Library:
    """Each guide's target, the labels of controls, and for each cell its number of guides and its group."""

    targets: dict[str, str]
    controls: set[str]
    guides: Ints
    groups: Ints


def draft_screen(path: Path, genes: int | None = None, guides: str | None = None) -> Draft:
    """It has all targets and, up to `genes` variables, other genes. `guides` names their column of `obs`."""
    genes = _USUAL_GENES if genes is None else genes
    if not 1 <= genes <= MOST_GENES:
        raise InputError(f"--genes is {genes:,}. Give a number from 1 to {MOST_GENES:,}.")
    with open_h5ad(path) as (obs, layers):
        headings = role_headings(obs.columns, Files(obs={"reagents": guides} if guides else {}), path)
        known = {name for layer in layers.values() for names in gene_namings(layer) for name in names}
        library = _library(obs, headings, GuideNames(sorted(known), ()))
        targets = sorted(set(library.targets.values()))
        with chosen_counts(path, obs, layers, fullest_layers(obs, layers)) as chosen:
            ranked = ranked_genes(chosen.counts, library.groups)
    names, spellings = _gene_names(layers[chosen.layer], targets)
    measured = {name for name, is_gene in zip(names, chosen.counts.counted, strict=True) if is_gene}
    unmeasured = [target for target in targets if target not in measured]
    variables = dict.fromkeys(target for target in targets if target in measured)
    others = [names[gene] for gene in ranked if names[gene] and names[gene] not in variables]
    variables |= dict.fromkeys(others[: max(0, min(genes, MOST_GENES - len(unmeasured)) - len(variables))])
    if not variables:
        raise InputError(f"{path}: none of its genes is a target, or seen in enough cells. Check its counts.")
    most = int(np.quantile(library.guides[library.guides > 0], _MOST_CELLS, method="inverted_cdf"))
    wells = max(len(obs) // _CELLS_PER_WELL, 2 * _BATCHES * (1 + len(targets) // _BATCHES))
    roles = {role: headings[role] for role in ("reagents", "target", "lane") if role in headings}
    fields: dict[str, Any] = {
        "readout": "counts",
        "assay": {"cells_per_well": _CELLS_PER_WELL, "max_reagents_per_well": most},
        "budget": {"wells": min(wells, MOST_WELLS), "batches": _BATCHES},
        "files": ({} if chosen.layer == "X" else {"layer": chosen.layer}) | {"obs": roles},
        "variables": list(variables),
        "spellings": {name: [spellings[name]] for name in variables if name in spellings},
        "unmeasured": unmeasured,
        "reagents": {
            guide: {"target": target, "effect": "abundance"}
            for guide, target in sorted(library.targets.items())
        },
    }
    fields = {key: value for key, value in fields.items() if value}
    body = yaml.safe_dump(fields, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
    notes = [
        f"Found {count(len(library.targets), 'guide')} for {count(len(targets), 'target')} in "
        f"{count(len(obs), 'cell')}, and chose {count_nodes(list(variables), unmeasured)}.",
        f"Read as controls: {listing(sorted(library.controls))}."
        if library.controls
        else "No label looks like a control's. If one is, move it from `reagents` to `files.control_labels`.",
        *([f"Targets that are not among the genes: {listing(unmeasured)}."] if unmeasured else []),
        *chosen.notes,
    ]
    return Draft(_HEADING + body, notes)


def _library(obs: pd.DataFrame, headings: dict[str, str], names: GuideNames) -> _Library:
    labels, codes = distinct_labels(*(label_texts(obs, headings, role) for role in ("reagents", "target")))
    held = [_aims(label, names) for label in labels]
    pairs = [pair for aims in held for pair in aims.items()]
    targets = {guide: gene for guide, gene in reversed(pairs) if not names.is_control(gene)}
    if not targets:
        raise InputError(
            f"no column of its obs names guides. Name it with --guides; there are {listing(list(obs), 20)}."
            if len(obs.columns)
            else "its obs has no columns. Add one with each cell's guide."
        )
    for kind, size, most in (
        ("targets", len(set(targets.values())), MOST_GENES),
        ("guides", len(targets), MOST_GUIDES),
    ):
        if size > most:
            raise InputError(
                f"it has {size:,} {kind}, and the limit is {most:,}. Keep the controls and the cells of the "
                f"{kind} that matter."
            )
    guides = [[guide for guide in aims if guide in targets] for aims in held]
    # A group for each set of targets would take too much memory where cells have many guides.
    firsts = [
        targets[own[0]] if own else "" if aims else None for own, aims in zip(guides, held, strict=True)
    ]
    groups = pd.factorize(np.array(firsts, dtype=object))[0]
    controls = {gene for guide, gene in pairs if guide not in targets}
    return _Library(targets, controls, np.array(list(map(len, guides)))[codes], groups[codes])


def _aims(label: Label, names: GuideNames) -> dict[str, str]:
    """Each guide of a label with its gene, or with a control's label."""
    if says_several(label.text):
        return {}
    guides, genes = names.guides(label.text), [] if says_several(label.gene) else names.guides(label.gene)
    aims = {}
    for position, guide in enumerate(guides):
        stated = genes[position] if len(genes) == len(guides) else ""
        # Several genes may be listed in another order than their guides.
        if names.is_control(guide) or stated in ("", guide) or (len(guides) > 1 and names.known_gene(guide)):
            gene = names.gene(guide)
        else:
            gene = names.known_gene(stated) or names.known_gene(guide) or stated
        aims[guide.replace("_+_", "_")] = gene
    return aims


def _gene_names(layer: Layer, targets: list[str]) -> tuple[list[str], dict[str, str]]:
    """Each gene's name as the targets are named, or "" for none; and the ids of those that share a name."""
    ids, *_ = namings = gene_namings(layer)
    names = max(namings, key=lambda own: len(set(own).intersection(targets)))
    uses, id_uses = Counter(names), Counter(ids)
    usable, spellings = [], dict[str, str]()
    for name, own in zip(names, ids, strict=True):
        is_clear = uses[name] == 1 or (id_uses[own] == 1 and name not in spellings)
        usable.append(name if is_clear and fold(name) not in WELL_COLUMNS else "")
        if is_clear and uses[name] > 1:
            spellings[name] = own
    return usable, spellings
