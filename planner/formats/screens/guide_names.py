"""What a screen's label says by its spelling: its guides, their genes, and whether they target nothing."""

import re
from collections.abc import Iterable, Iterator

from planner.records.names import fold

_BETWEEN_GUIDES = re.compile(r"[|;,&]|(?<!_)\+|\+(?!_)")
_PREFIX = re.compile(r"^(?:[a-z]_)?(?:sgRNA|gRNA|sg|sh|si|g)[_-]?(?=[A-Z])")
_SUFFIX = re.compile(r"(?:[_.\- ](?i:sgRNA|gRNA|guide|sg|g)?[_-]?\d+|s?g\d+|[_-][ACGT]{15,}|_[+-]_.*)$")
_CONTROL = re.compile(
    r"(?:sg|g)?(?:ntc?|no[nt]?target(?:ing)?|nosite|(?:one)?nongene(?:site)?|safe(?:harbou?r|target(?:ing)?)?"
    r"|aavs1|intergenic|scrambled?|neg(?:ative)?(?=c)|(?=c))(?:ctrl|control)?(?:guide|sgrna|sg|g)?"
    r"(?:for(?:human|mouse))?\d*"
)
_NO_GUIDE = re.compile(r"|nan?|none|null|negative|unknown|un(?:assigned|detected)|no(?:guide|s?grna|call)s?")
_SEVERAL = re.compile(r"multi(?:ple|plet)?|doublet|ambiguous")


def guide_key(name: str) -> str:
    """The same for `STAT1_1`, `sgSTAT1-1` and `Stat1.1`."""
    return re.sub(r"[\W_]+", "_", fold(_PREFIX.sub("", name)))


def is_numbered(name: str) -> bool:
    return bool(_SUFFIX.search(name))


def says_no_guide(label: str) -> bool:
    return bool(_NO_GUIDE.fullmatch(_letters(label)))


def says_several(label: str) -> bool:
    return bool(_SEVERAL.fullmatch(_letters(label)))


class GuideNames:
    """Labels, read with a list of gene names, which decides whether `NKX2-1` is a gene or a guide."""

    def __init__(self, genes: Iterable[str], control_labels: Iterable[str]) -> None:
        self._genes = {fold(gene): gene for gene in genes}
        self._controls = set(map(fold, control_labels))

    def known_gene(self, guide: str) -> str | None:
        return next((self._genes[stem] for stem in map(fold, _stems(guide)) if stem in self._genes), None)

    def gene(self, guide: str) -> str:
        return self.known_gene(guide) or _SUFFIX.sub("", _PREFIX.sub("", guide)) or guide

    def is_control(self, guide: str) -> bool:
        stems = list(_stems(guide))
        if not self._controls.isdisjoint(map(fold, stems)):
            return True
        return any(letters and _CONTROL.fullmatch(letters) for letters in map(_letters, stems))

    def guides(self, label: str) -> list[str]:
        """Those of one cell. An underscore parts them only where it stands between genes."""
        parts = [part.strip() for part in _BETWEEN_GUIDES.split(label) if not says_no_guide(part)]
        return list(dict.fromkeys(guide for part in parts for guide in self._genes_in(part)))

    def _genes_in(self, part: str) -> list[str]:
        words = re.split("_+", part)
        joined = fold(part) not in self._genes and all(
            fold(word) in self._genes or self.is_control(word) for word in words
        )
        return words if joined else [part]


def _letters(label: str) -> str:
    return re.sub(r"[\W_]+", "", fold(label))


def _stems(guide: str) -> Iterator[str]:
    """The names that its gene may have, longest first."""
    for name in (guide, _PREFIX.sub("", guide)):
        yield name
        yield _SUFFIX.sub("", name)
