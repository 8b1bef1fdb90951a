"""What holds a present edge or loop back from being settled."""

from planner.records.network import Edge, Loop, Network, loop_arcs
from planner.records.wording import listing

MOST_LOOPS = 12


def oriented_by_fit(network: Network) -> list[Edge]:
    """The present edges whose direction neither a reagent nor the panel gave.

    Only `joint` records which reagents did, so for other methods an empty `oriented_by` says nothing.
    """
    if network.method != "joint":
        return []
    given = set[tuple[str, str]]()
    if network.model:
        prior = network.model.panel.prior
        given = {*prior.required, *((b, a) for a, b in prior.forbidden)}
    return [e for e in network.select() if not e.oriented_by and (e.source, e.target) not in given]


def present_loops(network: Network, most: int) -> list[Loop]:
    """The confirmed ones, then the shortest."""
    loops: dict[frozenset[tuple[str, str]], Loop] = {}
    for names in (
        *network.loops(most),
        *(loop.variables for loop in network.checked_loops if loop.confirmed),
    ):
        if (loop := network.loop(*names)).status == "present":
            loops.setdefault(frozenset(loop_arcs(names)), loop)
    return sorted(loops.values(), key=lambda loop: not loop.confirmed)[:most]


def loop_standing(loop: Loop, network: Network) -> str:
    if loop.status != "present":
        return "undecided"
    return "present" if network.unlisted else "confirmed" if loop.confirmed else "not confirmed"


def blocks_with(loop: Loop, network: Network) -> list[str]:
    """Those in which it is whole. The network of all blocks may piece a loop together from several."""
    blocks = network.compared_blocks
    return [block for block in blocks if network.in_block(block).loop(*loop.variables).status == "present"]


def loop_remarks(loop: Loop, network: Network) -> list[str]:
    """For a present loop: in which blocks it is whole, and whether an experiment confirmed it.

    A screen's loops are not put to that test.
    """
    if loop.status != "present" or network.unlisted is not None:
        return []
    blocks, whole = network.compared_blocks, blocks_with(loop, network)
    where = f"It is established {f'only in {listing(whole)}' if whole else 'in no single block'}."
    remarks = (
        where * (whole != list(blocks)),
        f"{loop_standing(loop, network).capitalize()} by experiment.",
        loop.evidence,
    )
    return [remark for remark in remarks if remark]
