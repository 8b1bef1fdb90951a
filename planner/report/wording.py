"""Verdicts and numbers as the page and the terminal write them."""

import math

from planner.records.network import Edge


def verdict_text(edge: Edge) -> str:
    if edge.kind == "directed":
        return "undecided" if edge.status == "unknown" else edge.status
    meaning = "linked, direction undecided" if edge.kind == "unoriented" else "hidden common cause"
    return meaning if edge.status == "present" else f"perhaps {meaning}"


def confidence_text(confidence: float) -> str:
    """Never 1.00 or 0.00: no amount of data makes a verdict certain."""
    return "over 0.99" if confidence > 0.99 else "under 0.01" if confidence < 0.01 else f"{confidence:.2f}"


def number_text(number: float | None) -> str:
    return "" if number is None else f"{number:z.2f}".replace("-", "−")


def size_text(edge: Edge, interval: str = "") -> str:
    if edge.size is None:
        return ""
    size, low, high = map(number_text, (edge.size, edge.low, edge.high))
    return f"{size} ({interval}{low} to {high})" if low and high else size


def fold_text(log_change: float) -> str:
    return f"×{math.exp(log_change):.2f}" if math.isfinite(log_change) else ""


def dose_text(dose: float) -> str:
    return f"{float(f'{dose:.2g}'):g}"
