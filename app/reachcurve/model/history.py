"""What the training cascades show of each source, for the warnings and the intervals."""

from __future__ import annotations

from dataclasses import dataclass

from reachcurve.arrays import BoolArray, FloatArray, IndexArray


@dataclass(frozen=True, eq=False)
class History:
    cascades: IndexArray
    watched_until: FloatArray  # its longest window, at most the horizon
    answered: BoolArray  # whether any of its cascades had an event
    linked: BoolArray  # whether anything shows whom it overlaps: who responded, or a set that can be compared
    company: IndexArray  # sources with the same number only ever ran together
    rarely_off: BoolArray | None = None  # it ran nearly all the time; None where nothing hints at a baseline
