"""The condition of each cell of a screen, from its guide, its gene or both."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from planner.errors import InputError, suggest
from planner.formats.labels import Texts
from planner.formats.screens.guide_names import (
    GuideNames,
    guide_key,
    is_numbered,
    says_no_guide,
    says_several,
)
from planner.formats.tables import group_codes
from planner.records.condition import CONTROL, Condition, condition_name
from planner.records.names import fold
from planner.records.panel import Panel
from planner.records.provenance import Omission
from planner.records.wording import count, listing

_MOST_STRANGERS = 0.1
_NEAR, _STRANGERS_COMPARED = 0.8, 30


class Label(NamedTuple):
    """Either may be empty."""

    guide: str
    gene: str

    @property
    def text(self) -> str:
        return self.gene if says_no_guide(self.guide) else self.guide


def distinct_labels(guides: Texts, genes: Texts) -> tuple[list[Label], Texts]:
    """The labels that occur, and each cell's place among them."""
    codes = group_codes([guides, genes], len(guides))
    firsts = np.unique(codes, return_index=True)[1]
    return [Label(guides[first], genes[first]) for first in firsts], codes


def cell_conditions(
    guides: Texts, genes: Texts, panel: Panel, measured: Iterable[str], name: str
) -> tuple[Texts, list[Omission]]:
    """The name of each cell's condition, or "" if it is left out. `name` is the file's."""
    shelf = _Shelf(panel, measured)
    labels, codes = distinct_labels(guides, genes)
    most = panel.assay.max_reagents_per_well if panel.assay else len(panel.reagents)
    conditions = np.full(len(labels), "", dtype=object)
    unguided = crowded = 0
    strangers: Counter[str] = Counter()
    for code, (label, cells) in enumerate(zip(labels, np.bincount(codes).tolist(), strict=True)):
        held, unknown = shelf.read(label)
        if unknown and says_no_guide(label.text):
            unguided += cells
        elif len(held) > most or (unknown and says_several(label.text)):
            crowded += cells
        elif unknown:
            strangers[unknown[0]] += cells
        else:
            conditions[code] = condition_name(held)
    shelf.check_strangers(strangers, len(codes) - unguided)
    return conditions[codes], [
        Omission(unguided, "cell", f"of {name} without a guide"),
        Omission(crowded, "cell", f"of {name} with more guides than `assay.max_reagents_per_well`"),
        Omission(
            strangers.total(),
            "cell",
            f"of {name} whose guide is not in the panel: {listing(sorted(strangers))}",
        ),
    ]


class _Shelf:
    """The panel's reagents, by all the names that a file may have for them."""

    def __init__(self, panel: Panel, measured: Iterable[str]) -> None:
        self._panel = panel
        self._names = GuideNames([*measured, *panel.nodes], panel.files.control_labels)
        self._by_key: dict[str, list[str]] = {}
        self._by_gene: dict[str, list[str]] = {}
        for name, reagent in panel.reagents.items():
            self._by_key.setdefault(guide_key(name), []).append(name)
            for gene in reagent.targets if len(reagent.targets) == 1 else ():
                for spelling in {fold(own) for own in (gene, *panel.spellings.get(gene, ()))}:
                    self._by_gene.setdefault(spelling, []).append(name)

    def read(self, label: Label) -> tuple[Condition, list[str]]:
        """The reagents that it names, and the guides that are none. The gene helps where the guide fails."""
        if label.guide in self._panel.reagents:
            return frozenset([label.guide]), []
        held, unknown = self._read(label.text, any_guide=True)
        if unknown and not says_several(label.text):
            by_gene, others = self._read(label.gene, any_guide=False)
            if not others and (by_gene or not held):
                return by_gene, []
        return held, unknown

    def _read(self, text: str, any_guide: bool) -> tuple[Condition, list[str]]:
        if text in self._panel.reagents:
            return frozenset([text]), []
        guides = self._names.guides(text) or [text]
        found = {guide: self._reagent(guide, any_guide) for guide in guides}
        held = CONTROL.union(*(own for own in found.values() if own))
        return held, [guide for guide, own in found.items() if own is None]

    def _reagent(self, guide: str, any_guide: bool) -> Condition | None:
        """A gene's only reagent stands for all its guides, unless it is plainly one of them."""
        if guide in self._panel.reagents:
            return frozenset([guide])
        if len(alike := self._by_key.get(guide_key(guide), [])) == 1:
            return frozenset(alike)
        if self._names.is_control(guide):
            return CONTROL
        gene = self._names.gene(guide)
        if len(aimed := self._by_gene.get(fold(gene), [])) != 1:
            return None
        names_gene = fold(gene) == fold(guide) and any_guide
        is_general = guide_key(aimed[0]) == guide_key(gene) or not is_numbered(aimed[0])
        return frozenset(aimed) if names_gene or is_general else None

    def check_strangers(self, strangers: Counter[str], cells: int) -> None:
        """A few cells with another guide are usual. Many, or a slip of the pen, are a fault of the panel."""
        commonest = [guide for guide, _ in strangers.most_common(_STRANGERS_COMPARED)]
        for guide in commonest:
            if len(aimed := self._by_gene.get(fold(guide), [])) > 1:
                raise InputError(
                    f"{guide!r} could be any of {listing(aimed)}. Name the column of guides with `files: "
                    "{obs: {reagents: ...}}`, or give the panel one reagent for each gene."
                )
            if meant := self._meant(guide):
                raise InputError(
                    f"{guide!r} is not a reagent of the panel. Did you mean {meant!r}? Correct it, or add it "
                    "to the panel."
                )
        if strangers.total() > _MOST_STRANGERS * cells:
            raise InputError(
                f"the guide of {count(strangers.total(), 'cell')} of {cells:,} is not in the panel: "
                f"{listing([guide for guide, _ in strangers.most_common()])}. Add these to `reagents`, or to "
                "`files.control_labels` if they target nothing; or name another column with `files: {obs: "
                f"{{reagents: ...}}}}`. {suggest(commonest[0], ['control', *self._panel.reagents])}"
            )

    def _meant(self, guide: str) -> str | None:
        """Another gene, or another number, is no slip."""
        if self._names.known_gene(guide):
            return None
        key = guide_key(guide)
        known = {"control": ["control"], "non_targeting": ["non-targeting"]} | self._by_key
        near = get_close_matches(key, known, n=1, cutoff=_NEAR)
        return known[near[0]][0] if near and re.sub(r"\d", "", near[0]) != re.sub(r"\d", "", key) else None
