"""Measures things side by side, and prints the rows of the table."""

import statistics
from collections.abc import Callable, Mapping


def in_turns(rounds: int, measures: Mapping[str, Callable[[], float]]) -> dict[str, float]:
    """The median of each. They take turns, so that a noisy minute falls on all alike."""
    readings = [{name: measure() for name, measure in measures.items()} for _ in range(rounds)]
    return {name: statistics.median(reading[name] for reading in readings) for name in measures}


def row(work: str, result: str, target: str = "", met: bool | None = None) -> None:
    verdict = {True: "met", False: "MISSED", None: ""}[met]
    print(f"| {work} | {result} | {target} | {verdict} |", flush=True)
