"""Proposing a role for each column. Only a usual name gives one unasked; all else becomes a question."""

from collections.abc import Sequence

from reachcurve.errors import InvalidInput
from reachcurve.formats.spellings import is_quantity
from reachcurve.formats.tables.always_on import check_not_stacked, join_unattributed, names_no_campaigns, spend_columns
from reachcurve.formats.tables.circumstances import Circumstances
from reachcurve.formats.tables.contents import Contents
from reachcurve.formats.tables.figures import best_explained
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.vocabulary import (
    FLAGS,
    hint,
    hinted,
    named,
    roles_of,
    ruled_out,
    says,
    source_in,
    trust,
    unit_in,
    usual,
    words_of,
)
from reachcurve.notices import advise, quote, quote_some
from reachcurve.schemas.layout import ROLES, Layout, as_text

_MOST_SHOWN = 30
_NOT_TOGETHER = [
    *(("node_column", other) for other in ROLES if other.split("_")[0] not in
      ("node", "cascade", "time", "clock", "year", "window", "end", "unit", "join", "region", "size", "context")),
    *(("count_column", other) for other in ("reached_column", "response_column", "event_column", "censored_column")),
    *(("amount_columns", other) for other in ("source_column", "amount_column")),
    ("event_column", "censored_column"),
]  # fmt: skip
_ONE = {"1", "1.0", "1.00", "1,0", "1,00", 1}


def propose_roles(proposal: Proposal) -> None:
    _Roles(proposal).propose()


class _Roles:
    def __init__(self, proposal: Proposal) -> None:
        self._proposal, self._table = proposal, proposal.table
        self._contents = Contents(proposal.table)

    def propose(self) -> None:
        proposal = self._proposal
        self._find_the_named()
        self._share_the_time_column()
        if proposal.exported:
            self._as_exported()
        else:
            self._counts()
        # Tables of these kinds are set up once, so all that they seem to hold is asked about.
        self._no_campaigns()
        options = proposal.options
        planned = bool(options.count_column or self._table.joined or options.cuts() or options.cascade_column == "")
        who = "source" if planned else self._shape()
        if planned:
            self._sources_and_cascades()
        else:
            self._pick("cascade", required=True)
            who = "node" if who == "source" and self._lists_who_acted() else who
            self._pick(who, required=True)
        self._year_and_week()
        self._pick("time", required=not self._one_row_each())
        self._year_in_digits()
        for role in ("start", "window", "reached", "unit") if who == "source" else ("window", "unit"):
            if role != "reached" or proposal.exported or not proposal.options.count_column:
                self._pick(role)
        if not proposal.exported:
            self._times_of_day()
            circumstances = Circumstances(proposal, self._contents, planned)
            circumstances.region()
            circumstances.size()
            if who == "source":
                self._flags()
                self._further(planned)
                circumstances.national_sources()
            circumstances.context()
            self._millionths()
        for one, other in _NOT_TOGETHER:
            mixed = proposal.exported and one == "count_column"  # an export may hold cascades of both kinds
            if getattr(proposal.options, one) and getattr(proposal.options, other) and not mixed:
                proposal.stop_if_open()
                cause = "two columns have roles that exclude each other"
                raise InvalidInput(*advise(cause, "{} does not go with {}, so leave one out", one, other), field=other)

    def _find_the_named(self) -> None:
        proposal, names = self._proposal, [name for name in self._table.names if name]
        for field in (*ROLES, "running_totals", "repeated_totals", "millionths", "only_rows", "empty_context"):
            given = getattr(proposal.options, field)
            pool = self._table.joined if field == "join_column" else names
            pool = [name for name in pool if name not in self._table.joined] if field == "only_rows" else pool
            found = []
            for asked in given if isinstance(given, list | dict) else [given] if given else []:
                if not (matches := named(pool, asked) or named(pool, f"campaigns.{asked}")):
                    cause = f"no column is named {quote(asked)}. {self._header()}"
                    if isinstance(given, dict):
                        raise InvalidInput(*advise(cause, "Name another in {}", field), field=field)
                    proposal.ask("which_column", field, pool or [""], advise(cause, "Name another with {}", field))
                    proposal.stop_if_open()
                found += matches[:1]
            if isinstance(given, dict):
                proposal.settle(**{field: dict(zip(found, given.values(), strict=True))})
            elif found:
                proposal.settle(**{field: found if isinstance(given, list) else found[0]})

    def _share_the_time_column(self) -> None:
        """A column that is named as the start or the first day is the time column too, if no other can be."""
        options, own = self._proposal.options, self._own()
        others = [name for name in self._contents.dated(own) if not {"start", "end"} & set(roles_of(name))]
        for name in (options.start_column, options.delay_column):
            alone = not others or name == options.delay_column
            if name and alone and options.time_column is None and usual([*own, name], "time") == [name]:
                return self._proposal.settle(time_column=name)
        return None

    def _as_exported(self) -> None:
        proposal = self._proposal
        for role in ("count", "value", "amount", "delay", "region", "size"):
            if role in proposal.free() and not proposal.has(f"{role}_column"):
                proposal.settle(**{f"{role}_column": role})
        if proposal.options.count_column == "count":
            proposal.settle(period=proposal.options.period or "ends")

    def _counts(self) -> None:
        proposal = self._proposal
        if proposal.has("count_column"):
            return
        numeric = self._numeric(self._own())
        people = [name for name in proposal.free() if not {"account", "site"} & set(words_of(name))]
        of_people = bool(proposal.options.node_column or proposal.options.reached_column)
        of_people |= bool(usual(people, "node") or usual(people, "reached"))
        counts = [name for name in hinted(numeric, "count") if not (of_people and hint(name, "count") == 2)]
        counts = [
            name
            for name in counts
            if self._contents.holds_any(name, lambda cell: is_quantity(cell) and cell not in _ONE)
        ]
        if not of_people and not any(hint(name, "count") != 2 for name in counts):
            known = all(self._has_usual(role) for role in ("cascade", "source"))
            timed = any(not self._contents.holds_days(name) for name in self._contents.dated(self._own()))
            worth = (
                [] if known or timed else hinted(numeric, "value")
            )  # a marketing mix table may count nothing but revenue
            rest = [name for name in numeric if not (roles_of(name) or ruled_out(name, "count"))]
            if not (counts := [*worth, *counts]) and (counts := self._periodic(rest)) and not known:
                counts = best_explained(self._contents, counts)
        if len(strong := [name for name in counts if hint(name, "count") != 2]) > 1:
            # Beside another count, `n` is a group's size, and `search_orders` is a part.
            counts.sort(key=lambda name: name not in strong or words_of(name) == ["n"] or says(name, "channel"))
        if counts:
            cause = f"column {quote(counts[0])} looks like a count, so a row may be many responses, or none"
            worded = advise(cause, "Pass {}, or an empty one if each row is one response", f"count_column={counts[0]}")
            proposal.ask("counts", "count_column", ["", *counts] if of_people else [*counts, ""], worded, counts[0])

    def _periodic(self, numeric: list[str]) -> list[str]:
        """The columns that vary in a table which has one row for each day, or each week, whatever they are named."""
        own = self._own()
        times = self._proposal.options.time_column or next(iter(usual(own, "time") or self._contents.dated(own)), None)
        return self._contents.varying_by_day(times, numeric) if times and numeric else []

    def _no_campaigns(self) -> None:
        """A list of orders may have a date and a channel, and nothing that could name a campaign."""
        proposal, free = self._proposal, self._proposal.free()
        if proposal.options.count_column or proposal.options.cuts() or proposal.has("cascade_column"):
            return
        texts = [name for name in free if self._table.kind(name) == "text" or hint(name, "cascade") is not None]
        if not usual(free, "cascade") and len(texts) == 1 and hinted(texts, "source") and self._contents.dated(free):
            self._ask_for_campaigns(["", *free])

    def _ask_for_campaigns(self, choices: list[str]) -> None:
        advice = "Name one with {}, or pass an empty one if there is none"
        worded = advise("no column seems to name a campaign", advice, "cascade_column")
        self._proposal.ask("which_column", "cascade_column", choices, worded)

    def _shape(self) -> str:
        proposal, options = self._proposal, self._proposal.options
        if options.node_column:
            return "node"
        sources, nodes = usual(proposal.free(), "source"), usual(proposal.free(), "node")
        if not nodes or _says_sources(options):
            return "source"
        if not sources:
            return "node"
        if (by_source := trust(sources[0], "source") == 0) != (trust(nodes[0], "node") == 0):
            return "source" if by_source else "node"
        advice = (
            "Pass {} if that names what was activated (with {} if that is who responded), "
            "or {} if the earliest of those are the sources"
        )
        terms = f"source_column={sources[0]}", f"reached_column={nodes[0]}", f"node_column={nodes[0]}"
        worded = advise(f"the table has both {quote(sources[0])} and {quote(nodes[0])}", advice, *terms)
        proposal.ask("which_column", "source_column", sources, worded)
        return "source"

    def _lists_who_acted(self) -> bool:
        """Whether, with no name to go by, each row has someone new to its cascade, at a date or in a year."""
        options, table, free = self._proposal.options, self._table, self._proposal.free()
        if _says_sources(options) or any(usual(free, role) or hinted(free, role) for role in ("source", "start")):
            return False
        times = [name for name in free if unit_in(name) == "years"] + self._contents.dated(free)
        people = hinted(free, "reached") or [name for name in free if table.kind(name) == "text"]
        if not people or not times:
            return False
        pairs = list(zip(table.sample(str(options.cascade_column)), table.sample(people[0]), strict=False))
        return len({id for id, _ in pairs}) < 0.9 * len(pairs) <= len(set(pairs))

    def _sources_and_cascades(self) -> None:
        """A table of counts may lack a column of sources, or of cascades."""
        proposal, table = self._proposal, self._table
        if not (proposal.options.source_column or proposal.options.amount_columns):
            wide = not (self._has_usual("source") or table.joined)
            spends = spend_columns(proposal, self._contents, self._numeric(proposal.free())) if wide else []
            if spends and not proposal.has("amount_columns"):
                cause = f"the columns {quote_some(spends)} look like an amount for each source, such as its spend"
                advice = "Name them with {}, or pass an empty one and name a {}"
                worded = advise(cause, advice, "amount_columns", "source_column")
                proposal.ask("amounts", "amount_columns", [as_text(spends), ""], worded, spends[0])
        if columns := proposal.options.amount_columns:
            given = proposal.options.source_names or {}
            proposal.settle(source_names={name: given.get(name, source_in(name)) for name in columns})
        else:
            self._pick("source", required=True)
            check_not_stacked(proposal)
        times = self._contents.dated(self._own()) if columns else []
        describing = [
            name for name in self._own() if times and names_no_campaigns(proposal, self._contents, name, times[0])
        ]
        self._pick("cascade", required=bool(table.joined), but=describing)
        texts = [name for name in self._own() if table.kind(name) == "text" or hint(name, "cascade") is not None]
        texts = [name for name in texts if name not in describing and hint(name, "region") != 0]
        if not proposal.has("cascade_column") and texts and not proposal.options.cuts():
            self._ask_for_campaigns([*(hinted(texts, "cascade") or self._titles(texts)), "", *texts])
        join_unattributed(proposal)
        if table.joined and not proposal.options.join_column:
            key = f"campaigns.{proposal.options.cascade_column}"
            found = named(table.joined, key) or usual(self._free(table.joined), "cascade")
            self._one_of("join", found, self._free(table.joined) or table.joined)
        if table.joined:
            table.joined_on = {str(proposal.options.cascade_column): str(proposal.options.join_column)}

    def _titles(self, texts: list[str]) -> list[str]:
        """In a table with a row for each mailing and the date on which it was sent: the columns that name each."""
        dates, samples = self._contents.dated(self._proposal.free()), map(self._table.sample, texts)
        unique = [name for name, cells in zip(texts, samples, strict=True) if len(set(cells)) >= 0.9 * len(cells)]
        return unique if dates and dates == hinted(dates, "start") else []

    def _year_and_week(self) -> None:
        """The year may stand in a column of its own, beside the number of a week, a month or a quarter."""
        proposal, options, own = self._proposal, self._proposal.options, self._own()
        period_in = self._contents.period_numbered
        within = [name for name in ([options.time_column] if options.time_column else own) if period_in(name)]
        within = [name for name in within if not self._contents.holds_years(name)] if options.count_column else []
        if options.count_column and within and not self._contents.dated([*own, *within]):
            years = [name for name in own if self._contents.holds_years(name)]
            self._offer("year", "year", f"the year that goes with {quote(within[0])}", years)
        if proposal.options.year_column and within:
            finest = min(within, key=lambda name: ("week", "month", "quarter").index(str(period_in(name))))
            proposal.settle(time_column=finest, period=options.period or period_in(finest))
        if proposal.options.year_column and proposal.options.period not in ("week", "month", "quarter"):
            cause = "it is not clear what the time column numbers within each year"
            proposal.ask("period", "period", ["week", "month", "quarter"], advise(cause, "say it with {}", "period"))

    def _year_in_digits(self) -> None:
        """Such as 202503."""
        proposal, column = self._proposal, self._proposal.options.time_column
        unsaid = proposal.options.count_column and not proposal.has("epoch_unit")
        if column and unsaid and (last := self._contents.last_within_a_year(column)):
            weekly = last > 12 or "week" in words_of(column)
            choices = ["year_week"] if last > 12 else ["year_week", "year_month"][:: 1 if weekly else -1]
            cause = f"column {quote(column)} has numbers that look like a year and its {'week' if weekly else 'month'}"
            worded = advise(
                cause, "Pass {}, or {} if they are plain numbers", f"epoch_unit={choices[0]}", "epoch_unit=none"
            )
            proposal.ask("epoch_unit", "epoch_unit", [*choices, "none"], worded, column)
        if proposal.options.count_column and (unit := proposal.options.epoch_unit) in ("year_week", "year_month"):
            proposal.settle(period=proposal.options.period or str(unit).removeprefix("year_"))

    def _millionths(self) -> None:
        options = self._proposal.options
        found = [name for name in (options.value_column, *options.amounts()) if name and "micros" in words_of(name)]
        if found and not self._proposal.has("millionths"):
            cause = f"column {quote(found[0])} seems to count millionths of a currency"
            worded = advise(cause, "Pass {} to divide it by a million, or an empty one", f"millionths={as_text(found)}")
            self._proposal.ask("millionths", "millionths", [as_text(found), ""], worded, found[0])

    def _one_row_each(self) -> bool:
        """Whether rows of counts have no time, as each holds a whole campaign's count."""
        options, free = self._proposal.options, self._proposal.free()
        watched = options.window_column or options.end_column or usual(free, "window") or hinted(free, "end")
        timed = [name for name in self._contents.dated(free) if not {"start", "end"} & set(roles_of(name))]
        began = not options.time_column and (options.start_column or self._contents.dated(hinted(free, "start")))
        if not (options.count_column and options.cascade_column and (watched or began)) or timed:
            return False
        ids = [self._table.sample(name) for name in (options.cascade_column, options.source_column) if name]
        return len(set(zip(*ids, strict=False))) >= 0.9 * len(ids[0])

    def _pick(self, role: str, *, required: bool = False, but: Sequence[str] = ()) -> None:
        proposal, field = self._proposal, f"{role}_column"
        if getattr(proposal.options, field) or (proposal.has(field) and not required):
            return
        pool = self._own() if role in ("cascade", "time", "reached") else proposal.free()
        if role == "start" and (delays := proposal.options.delay_column) != proposal.options.time_column and delays:
            pool = [*pool, delays]  # the first of the sources' first days
        if (found := usual([name for name in pool if name not in but], role)) or required:
            self._one_of(role, found, pool)

    def _one_of(self, role: str, found: list[str], pool: list[str]) -> None:
        proposal, field, noun = self._proposal, f"{role}_column", "campaign" if role in ("cascade", "join") else role
        if len(found) == 1:
            return proposal.settle(**{field: found[0]})
        if len(set(found)) < len(found):
            raise InvalidInput(f"there is more than one column named {quote(found[0])}; rename or remove one")
        if found:
            cause = f"the {noun} could be in the columns {quote_some(found)}"
            return proposal.ask("which_column", field, found, advise(cause, "name one with {}", field))
        likely = hinted(pool, role)
        if role == "time":
            likely = [name for name in likely if self._table.kind(name) != "text" and not self._contents.is_flag(name)]
            dated = self._contents.dated(pool)
            likely = (
                [*hinted(dated, "time"), *dated, *likely]
                if proposal.options.count_column and not hinted(dated, "start")
                else likely + dated
            )
        else:
            likely = self._hinted_texts(pool, role) or likely
            if role == "source" and proposal.options.count_column and not self._table.joined:
                campaigns = usual(pool, "cascade")  # if they are always on, they are what a budget is split among
                vague = all(hint(name, "source") == 2 for name in likely)
                likely = (
                    [*campaigns, *likely]
                    if vague and any(self._contents.always_on(name, pool) for name in campaigns)
                    else likely + campaigns
                )
            unknown = [name for name in pool if self._table.kind(name) == "text" and not roles_of(name)]
            likely += sorted(unknown, key=lambda name: role == "source" and not self._shares_counts(name, unknown))
        advice, terms = "Name it with {}", [field]
        if role == "source":
            advice += ", or with {} if each row is someone who acted and the earliest are the sources"
            terms.append("node_column")
        worded = advise(f"no column is named as one for the {noun} usually is. {self._header()}", advice, *terms)
        others = pool if role == "join" else [name for name in self._table.names if name]
        return proposal.ask("which_column", field, [*likely, *others], worded)

    def _shares_counts(self, name: str, texts: list[str]) -> bool:
        """Whether a period's count is the same for each of its values, as it is for sources and not for regions."""
        counts, times = self._proposal.options.count_column, self._contents.dated(self._own())[:1]
        keys = [*times, *(other for other in texts if other != name)]
        return bool(counts and times and not self._table.joined and self._contents.follows(counts, keys))

    def _times_of_day(self) -> None:
        """A date and its time may stand in two columns, or a finer time beside the date."""
        proposal, table = self._proposal, self._table
        column, own = proposal.options.time_column, self._own()
        days = [name for name in own if self._contents.holds_days(name) and "time" in roles_of(name)]
        if column and days and table.kind(column) == "clock" and proposal.options.times != "offsets":
            if not proposal.has("clock_column") and self._contents.holds_clocks(column):
                proposal.settle(time_column=days[0])
                self._ask_clock("clock_column", days[0], [column])
                if not proposal.options.clock_column:
                    proposal.settle(time_column=column)
        elif column and self._contents.holds_days(column) and not proposal.has("clock_column"):
            clocks = [name for name in own if self._contents.holds_clocks(name) and hint(name, "start") is None]
            if clocks:
                self._ask_clock("clock_column", column, clocks)
            elif proposal.given.time_column is None and (finer := self._contents.finer(column, own)):
                cause = f"column {quote(finer)} has the same days as {quote(column)}, with their times of day"
                proposal.ask(
                    "finer_time", "time_column", [finer, column], advise(cause, "name one with {}", "time_column")
                )
        start = proposal.options.start_column
        if start and not proposal.has("start_clock_column"):
            starts = [start, *hinted(proposal.free(), "start")]
            days, clocks = (
                list(filter(holds, starts)) for holds in (self._contents.holds_days, self._contents.holds_clocks)
            )
            if days and clocks and start in (days[0], clocks[0]):
                proposal.settle(start_column=days[0])
                self._ask_clock("start_clock_column", days[0], clocks)

    def _ask_clock(self, field: str, dates: str, clocks: list[str]) -> None:
        self._offer(
            "time_of_day", field.removesuffix("_column"), f"the time of day of the dates in {quote(dates)}", clocks
        )

    def _flags(self) -> None:
        proposal = self._proposal
        if proposal.options.count_column or proposal.has("event_column") or proposal.has("censored_column"):
            return None
        for role, response in (("censored", False), ("event", True)):
            for name in hinted(self._own(), role):
                found = {FLAGS.get(str(cell).lower()) for cell in self._table.sample(name) if cell != ""}
                others = {word for word, flag in FLAGS.items() if flag is not response}
                if None not in found and self._contents.holds_any(name, lambda cell: str(cell).lower() in others):  # noqa: B023
                    cause = f"column {quote(name)} looks like a flag for whether a row is a response at all"
                    advice = f"Pass {{}} if rows with {int(not response)} are not, or an empty one"
                    worded = advise(cause, advice, f"{role}_column={name}")
                    return proposal.ask("censoring", f"{role}_column", [name, ""], worded, name)
        return None

    def _further(self, planned: bool) -> None:
        """Roles that are never applied unasked. A plain table of responses is read without them, with a warning."""
        proposal, options = self._proposal, self._proposal.options
        if planned and not options.cuts() and not proposal.has("start_column"):
            self._offer(
                "no_start", "start", "when each campaign began", self._contents.dated(hinted(proposal.free(), "start"))
            )
        if not options.window_column and (not options.count_column or not options.time_column):
            self._offer(
                "end", "end", "the last day watched", self._contents.dated(hinted(proposal.free(), "end")), planned
            )
        options = proposal.options
        watched = options.window_column or options.end_column or options.observed_until or proposal.has("watched_for")
        if options.count_column and not options.time_column and not watched:
            cause = "each row has a whole campaign's count, but not how long after its start that was taken"
            advice = "Say it with {}, such as 7d, or give the date of the export as {}"
            worded = advise(cause, advice, "watched_for", "observed_until")
            proposal.ask("watched_for", "watched_for", ["7d", "1d", "3d", "14d", "30d"], worded)
        if not options.count_column and not options.reached_column:
            people = (
                hinted(self._own(), "reached") if planned else [n for n in self._own() if trust(n, "node") is not None]
            )
            self._offer("responders", "reached", "who responded", people, planned)
        counted = [options.count_column] if options.count_column else []
        worth = hinted(self._numeric(self._own()), "value") or [
            name for name in counted if hint(name, "value") in (0, 1)
        ]
        self._offer("values", "value", "what responses were worth", worth, planned)
        if not options.amount_columns:
            amounts = hinted(self._numeric(proposal.free()), "amount")
            self._offer("amounts", "amount", "how much of its source ran", amounts, planned)
            firsts = [name for name in hinted(proposal.free(), "delay") if self._table.kind(name) != "text"]
            self._offer("delays", "delay", "the first day of its source", firsts, planned)

    def _offer(self, code: str, role: str, meaning: str, columns: list[str], ask: bool = True) -> None:
        proposal, field = self._proposal, f"{role}_column"
        if not columns or proposal.has(field):
            return
        if ask:
            cause = f"column {quote(columns[0])} may say {meaning}"
            worded = advise(cause, "Pass {}, or an empty one if it does not", f"{field}={columns[0]}")
            # Where an earlier table gave this role to another column, this one does not stand in for that.
            passed_over = any(
                columns[0] in known.header and getattr(known.layout, field) not in (None, columns[0])
                for known in proposal.reading.remembered
            )
            proposal.ask(code, field, ["", *columns] if passed_over else [*columns, ""], worded, columns[0])
        else:
            worded = advise(f"it was not used, but may say {meaning}", "If so, pass {}.", f"{field}={columns[0]}")
            proposal.reading.findings.add("unused_column", f"column {quote(columns[0])}", worded)

    def _own(self) -> list[str]:
        """The free columns of the table of responses."""
        return [name for name in self._proposal.free() if name not in self._table.joined]

    def _free(self, names: Sequence[str]) -> list[str]:
        return [name for name in self._proposal.free() if name in names]

    def _has_usual(self, role: str) -> bool:
        return bool(getattr(self._proposal.options, f"{role}_column") or usual(self._proposal.free(), role))

    def _hinted_texts(self, names: list[str], role: str) -> list[str]:
        return [name for name in hinted(names, role) if self._table.kind(name) == "text"]

    def _numeric(self, names: list[str]) -> list[str]:
        claimed = {
            name for role in ("cascade", "source", "node", "time", "start", "window") for name in self._claim(role)
        }
        return [
            name
            for name in names
            if name not in claimed
            and self._table.kind(name) in ("number", None)
            and not self._contents.holds_days(name)
            and (self._table.kind(name) or self._contents.holds_any(name, is_quantity))
        ]

    def _claim(self, role: str) -> list[str]:
        return [] if self._proposal.has(f"{role}_column") else usual(self._proposal.free(), role)

    def _header(self) -> str:
        names = quote_some([name for name in self._table.names if name], _MOST_SHOWN)
        return f"Row {self._table.grid.header[0]} was taken for the header, and has {names}"


def _says_sources(layout: Layout) -> bool:
    return layout.node_column == "" or any(getattr(layout, b) for a, b in _NOT_TOGETHER if a == "node_column")
