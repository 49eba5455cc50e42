"""From everyone who acted, each with a time, to a cascade: the earliest are its sources."""

from collections.abc import Iterable
from typing import TypeVar

from reachcurve.formats.reading import Findings

When = TypeVar("When")


def first_times(acts: Iterable[tuple[str, When]], place: str, findings: Findings) -> dict[str, When]:
    """Each node at its first time, the earliest first. Ties go by id, so that the order of a file leaves no trace."""
    ordered = sorted(acts, key=lambda act: act[::-1])
    first: dict[str, When] = {}
    for node, when in ordered:
        first.setdefault(node, when)
    if len(first) < len(ordered):
        findings.add("repeated_responses", place, "someone appears more than once. Only their first time was kept.")
    return first


def split_at_start(first: dict[str, When]) -> tuple[When, list[str], dict[str, When]]:
    """The start, the sources, and everyone else."""
    start = next(iter(first.values()))
    later = {node: when for node, when in first.items() if when != start}
    return start, [node for node in first if node not in later], later
