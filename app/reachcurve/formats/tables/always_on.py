"""What is particular to proposing the roles in a table of periods, whose sources are always on."""

import itertools
import re

from reachcurve.errors import InvalidInput
from reachcurve.formats.id_cells import UNATTRIBUTED
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.figures import figures_of
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.vocabulary import hint, hinted, roles_of, says, source_in, words_of
from reachcurve.notices import quote

_FEWEST_PERIODS = 6  # in fewer, a text that names the source of each row looks like context too


def spend_columns(proposal: Proposal, contents: Contents, numeric: list[str]) -> list[str]:
    """Those of the columns of numbers that each hold one source's amounts. None if a column names the sources."""
    free = proposal.free()
    texts = [name for name in free if proposal.table.kind(name) == "text" and roles_of(name) != ["context"]]
    numeric = [name for name in numeric if hint(name, "region") != 0]
    times = contents.dated(free)[:1] or [name for name in free if says(name, "calendar")]
    regions = contents.regions(free, times)[:1] if times else []
    figures = figures_of(contents, numeric, proposal.options.count_column, next(iter(regions), None))
    spends = [name for name in numeric if figures[name] == "spend"]
    named = [name for name in spends if says(name, "channel") or (says(name, "spend") and source_in(name) != name)]
    if any(hint(name, "source") != 2 or len(named) < 2 for name in hinted(texts, "source")):
        return []
    describe_periods = bool(times) and all(contents.follows(name, [*times, *regions]) for name in texts)
    if regions:
        describe_periods &= hint(regions[0], "region") is not None or len(spends) > 1
    if texts and not (describe_periods and (regions or contents.n_different(times) >= _FEWEST_PERIODS)):
        return spends if len(named) > 1 else []
    exposures = [name for name in numeric if figures[name] == "exposure"]
    unknown = [name for name in numeric if not (roles_of(name) or says(name, "calendar") or contents.is_flag(name))]
    return spends or exposures or hinted(numeric, "amount") or unknown


def names_no_campaigns(proposal: Proposal, contents: Contents, name: str, times: str) -> bool:
    """Such as `promotion`, whose values come and go from period to period, or an `id` that numbers the rows."""
    is_text = proposal.table.kind(name) == "text" and not contents.holds_truths(name)
    if roles_of(name) == ["context"] or (hint(name, "context") is not None and not is_text):
        return True
    if words_of(name) == ["id"]:
        return contents.follows(times, [name])
    cells = proposal.table.sample(name)
    runs = [cell for cell, _ in itertools.groupby(cells)]
    recur = len(runs) > len(set(runs)) + 1 or cells.count("") > len(cells) / 2
    return is_text and recur and contents.follows(name, [times])


def check_not_stacked(proposal: Proposal) -> None:
    """With spend and the outcome in one column, all would be added up as responses."""
    column = str(proposal.options.source_column)
    cells = sorted({str(cell) for cell in proposal.table.sample(column)})
    if proposal.said.source_column or not proposal.options.count_column or not any(says(c, "spend") for c in cells):
        return
    if outcomes := [cell for cell in cells if 0 in (hint(cell, "count"), hint(cell, "value"))]:
        proposal.questions.clear()  # no answer would help
        raise InvalidInput(
            f"column {quote(column)} names figures of different kinds, such as spend and {quote(outcomes[0])}; "
            "pivot the table, so that each has a column of its own"
        )


def join_unattributed(proposal: Proposal) -> None:
    """What came without a source's help is a part of each period's responses, and no group to compare with."""
    options = proposal.options
    unattributed = [name for name in options.control_sources or () if re.fullmatch(UNATTRIBUTED, name)]
    if unattributed and options.cuts() and options.cascade_column == options.source_column:
        proposal.settle(cascade_column="")
        message = "its responses came beside those of the other sources, so each period's rows were added up."
        proposal.reading.findings.add("periods_joined", f"source {quote(unattributed[0])}", message)
