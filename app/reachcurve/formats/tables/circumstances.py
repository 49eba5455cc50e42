"""Proposing the columns that describe a whole cascade: its region, its size and its context."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from reachcurve.formats.id_cells import CONTROL, NOBODY
from reachcurve.formats.spellings import NESTED
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.figures import figures_of
from reachcurve.formats.tables.meanings import may_sort_rows
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.vocabulary import FLAGS, hint, hinted, roles_of, says
from reachcurve.limits import MAX_ATTRIBUTE_NAME, MAX_ATTRIBUTE_TEXT, MAX_CATEGORIES, MAX_CONTEXT_NAMES, MAX_REGIONS
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.layout import as_text

_USES_OF_A_TEXT = 3  # cascades for each, or else the texts are labels rather than categories
_FULL = 0.6  # the share of all periods and regions that have a row; in a sparser table, no row means no response


class Circumstances:
    """They are asked about with a table's other questions, and never stop a table that has none."""

    def __init__(self, proposal: Proposal, contents: Contents, planned: bool) -> None:
        self._proposal, self._table, self._contents, self._planned = proposal, proposal.table, contents, planned
        self._always_on = proposal.options.cuts() or not proposal.options.cascade_column

    def region(self) -> None:
        options, contents = self._proposal.options, self._contents
        if not self._always_on:
            found = [name for name in self._free() if hint(name, "region") == 0 and self._varies(name)]
            found = [name for name in found if contents.follows(name, self._keys(name), always=True)]
            found = [name for name in found if contents.n_different([name]) <= MAX_REGIONS]
            self._offer("region_column", found, "whose audience it reached")
        elif options.count_column and options.cascade_column and options.cascade_column != options.source_column:
            apart = options.amount_columns or hint(options.cascade_column, "region") is not None
            self._offer("region_column", [options.cascade_column] if apart else [], "the region of each row")
        elif options.count_column and options.time_column and not options.cascade_column:
            periods = [name for name in (options.time_column, options.year_column) if name]
            found = contents.regions(self._free(), [*periods, *filter(None, [options.source_column])])
            self._offer("region_column", [name for name in found if self._is_region(name, periods)], "the region")

    def size(self) -> None:
        """A control shows the baseline only for groups of its own size."""
        options, contents = self._proposal.options, self._contents
        numeric = [name for name in self._free() if self._table.kind(name) == "number"]
        likely = [name for name in hinted(numeric, "size") if hint(name, "size") != 2]
        if self._has_controls():
            unnamed = [name for name in numeric if not roles_of(name) and self._bounds_the_counts(name)]
            likely = [*hinted(numeric, "size"), *unnamed]
        likely = [name for name in likely if np.nanmin(contents.numbers(name)) >= 1 and options.source_column != name]
        self._offer("size_column", self._describing(likely), "how many people could be reached")

    def context(self) -> None:
        proposal, options = self._proposal, self._proposal.options
        free = [name for name in self._free() if len(name) <= MAX_ATTRIBUTE_NAME and name.isprintable()]
        likely = hinted(free, "context")
        if self._planned:
            likely += [name for name in free if self._holds_categories(name)]
        if self._always_on and options.count_column:
            numeric = [name for name in free if self._table.kind(name) == "number" and name not in self._table.joined]
            spends = [name for name in options.amount_columns or () if name not in self._table.joined]
            figures = figures_of(self._contents, [*spends, *numeric], options.count_column, options.region_column)
            likely = [name for name in likely if name not in figures]
            likely += [name for name in numeric if figures[name] in ("context", "spend")]
        likely = [name for name in free if name in likely and self._tells_something(name)]
        likely = [name for name in self._describing(likely) if self._is_readable(name)]
        self._offer("context_columns", likely[:MAX_CONTEXT_NAMES], "what else was true, such as a price or a topic")
        if not proposal.has("empty_context"):
            columns = proposal.options.context_columns or ()
            if blanks := {name: value for name in columns if (value := self._meaning_of_empty(name)) is not None}:
                proposal.settle(empty_context=blanks)

    def _offer(self, field: str, columns: list[str], meaning: str) -> None:
        proposal, is_list = self._proposal, field.endswith("s")
        if getattr(proposal.given, field) is not None or not columns:
            return
        choices = [as_text(columns)] if is_list else columns
        cause = f"{quote_some(columns if is_list else columns[:1])} may say {meaning}"
        # A table that was read without them stays the same table, so that sending it again changes nothing.
        settled = proposal.has(field) or not proposal.remembered_header.isdisjoint(columns)
        if proposal.questions and not settled:
            worded = advise(cause, "Pass {}, or else an empty one", f"{field}={choices[0]}")
            proposal.ask(field.split("_")[0], field, [*choices, ""], worded, columns[0])
        elif self._planned and not settled:
            proposal.settle(**{field: choices[0]})
        elif not proposal.has(field) or (is_list and proposal.remembered_header.isdisjoint(columns)):
            choice = as_text([*(getattr(proposal.options, field) or ()), *columns]) if is_list else choices[0]
            worded = advise(f"it was not used, but may say {meaning}", "If so, pass {}.", f"{field}={choice}")
            proposal.reading.findings.add("unused_column", f"column {quote(columns[0])}", worded)

    def _is_region(self, name: str, periods: list[str]) -> bool:
        """Beside a column of sources, rows may as well be split by device or by ad, each with its own responses."""
        options, different = self._proposal.options, self._contents.n_different
        if different([name, *periods]) < _FULL * different([name]) * different(periods):
            return hint(name, "region") is not None and bool(options.amounts())
        shares_a_count = different([name, *periods]) == different([name, *periods, str(options.count_column)])
        return hint(name, "region") is not None or not options.source_column or shares_a_count

    def national_sources(self) -> None:
        proposal, options = self._proposal, self._proposal.options
        if not (self._always_on and options.region_column):
            return
        periods, found = [name for name in (options.time_column, options.year_column) if name], []
        for column in options.amounts() if periods and not proposal.has("national_sources") else ():
            ids = [*periods, *filter(None, [options.source_column])]
            cells = self._contents.first([*ids, column, str(options.region_column)])
            amounts, regions = pl.nth(len(ids)), pl.nth(len(ids) + 1)
            source = pl.nth(len(periods)) if options.source_column else pl.lit((options.source_names or {})[column])
            by_period = cells.group_by(*cells.columns[: len(periods)], source=source).agg(
                amount=amounts.first(), same=amounts.n_unique() == 1, shared=regions.n_unique() > 1
            )
            by_source = (
                by_period.filter("shared").group_by("source").agg(pl.col("same").all(), pl.col("amount").n_unique())
            )
            found += by_source.filter("same", pl.col("amount") > 2)["source"].sort().to_list()
        if found:
            cause = f"the amounts of {quote_some(found)} are the same in every region, so they may be totals for all"
            advice = "Pass {} to give each region an equal part, or an empty one if each had that much"
            worded = advise(cause, advice, f"national_sources={as_text(found)}")
            proposal.ask("national_sources", "national_sources", [as_text(found), ""], worded)

    def _free(self) -> list[str]:
        table, filtered = self._table, self._proposal.options.only_rows or {}
        free = [name for name in self._proposal.free() if table.names.count(name) == 1 and name not in filtered]
        return [name for name in free if not str(table.sample(name)[0]).startswith(NESTED)]

    def _keys(self, name: str) -> list[str]:
        """The columns that tell one cascade from another, or one period, in the table that has this column."""
        options = self._proposal.options
        keys = [options.join_column if name in self._table.joined else options.cascade_column]
        keys += [options.region_column, options.time_column, options.year_column] if self._always_on else []
        return [key for key in keys if key and (key in self._table.joined) == (name in self._table.joined)]

    def _describing(self, names: Sequence[str]) -> list[str]:
        """Those that are the same on all rows of a cascade, or of a period."""
        if self._always_on and not self._proposal.options.count_column:
            return []  # each row is one order, and describes only that
        return [name for name in dict.fromkeys(names) if self._contents.follows(name, self._keys(name))]

    def _varies(self, name: str) -> bool:
        return self._contents.n_different([name]) > 1

    def _tells_something(self, name: str) -> bool:
        """What goes with the region or the source is learned as a part of those."""
        options = self._proposal.options
        if may_sort_rows(name, self._table.sample(name)) or self._table.kind(name) not in ("text", "number"):
            return False
        if hint(name, "context") is not None:
            return self._always_on or self._varies(name)
        others = [options.region_column, None if self._always_on else options.source_column]
        others = [other for other in others if other and (other in self._table.joined) == (name in self._table.joined)]
        return self._varies(name) and not any(
            self._contents.follows(name, [str(other)], blanks=True) for other in others
        )

    def _holds_categories(self, name: str) -> bool:
        if self._table.kind(name) != "text" or says(name, "calendar") or says(name, "note") or not self._keys(name):
            return False
        if {"time", "reached", "node"} & set(roles_of(name)):
            return False
        return _USES_OF_A_TEXT * self._contents.n_different([name]) <= self._contents.n_different(self._keys(name))

    def _is_readable(self, name: str) -> bool:
        """A column that nobody asked for must not get the table refused."""
        if self._contents.holds_numbers(name):
            return True
        too_long = self._contents.holds_any(name, lambda cell: len(str(cell)) > MAX_ATTRIBUTE_TEXT or "\0" in str(cell))
        return self._contents.n_different([name]) <= MAX_CATEGORIES and not too_long

    def _meaning_of_empty(self, name: str) -> float | str | bool | None:
        """A column of holidays or discounts is often filled only where there was one."""
        cells = [str(cell).lower() for cell in self._table.sample(name)]
        filled = set(cells) - {""}
        says_no = any(FLAGS.get(cell) is False or re.fullmatch(r"0[.,]?0*\W*|none", cell) for cell in filled)
        if says_no or not filled or name in self._table.joined or cells.count("") <= len(cells) / 2:
            return None
        if not self._always_on and self._contents.every_key_has(name, self._keys(name)):
            return None
        return 0.0 if self._contents.holds_numbers(name) else False if filled <= FLAGS.keys() else "none"

    def _has_controls(self) -> bool:
        options = self._proposal.options
        marks = {NOBODY, *(options.control_sources or ())}
        sources = set(self._table.sample(options.source_column)) if options.source_column else ()
        return any(cell in marks or re.fullmatch(CONTROL, str(cell)) for cell in sources)

    def _bounds_the_counts(self, name: str) -> bool:
        counts, numbers = self._proposal.options.count_column, self._contents.numbers(name)
        if not counts or name in self._table.joined or says(name, "calendar") or (numbers % 1 != 0).any():
            return False
        return self._varies(name) and not (numbers <= self._contents.numbers(counts)).any()
