"""Asking about cells that could change what a row means: a status, a flag, a currency, or an id that repeats.

Where the cells show that some rows may not count, that is a question. Where they only might, it is a warning.
"""

import json
import re
from collections import Counter
from typing import NamedTuple

import polars as pl

from reachcurve.formats.grid import Part
from reachcurve.formats.spellings import CURRENCIES, MAYBE_NO_VALUE, NESTED, NEVER_AN_ID, NO_VALUE, Cell
from reachcurve.formats.tables.proposal import Proposal
from reachcurve.formats.tables.rows import Rows
from reachcurve.formats.tables.vocabulary import FLAGS, hint, roles_of, words_of
from reachcurve.notices import advise, quote
from reachcurve.schemas.layout import as_text

_MOST_KINDS = 12  # different values of a column that sorts rows into kinds
_FILLED = "(filled)"
_MOST_WORDS = 4  # of a status; a longer text is a note
_FEWEST_ROWS = 10  # in fewer, every column has few values
_MOSTLY_DIFFERENT = 0.25  # of a column's cells, for it to hold ids of rows or of people rather than kinds

# Beginnings of words, in the larger languages, for what is not a response.
_NO_RESPONSE = re.compile(
    r"reject|declin|denied|disapprov|cancel|refund|revers(ed|al)|chargeback|invalid|fraud|spam|bounce|unsub|complain|"
    r"abandon|duplicate|delet|abgelehnt|storn|erstatt|ungültig|fehl(er|geschlagen)|abgemeld|annul[éea]|refus[éea]|"
    r"rejet|rembours|échou|rechaz|anulad|reembols|devuelt|fallid|recusad|estorn|"
    r"rifiut|respint|rimbors|afgekeurd|afgewezen|geannul|geweigerd|odrzuc|anulow|avvis|nekad|makuler|hylätt|peruut|"
    r"zamítn|reddedil|iptal|отклон|отмен|возврат|却下|否認|キャンセル|返品|拒绝|取消|退款|거절|취소|unconfirmed|"
    r"(ko|nok|void(ed)?|returned|retoure|fail(ed|ure)?|error|expired|blocked|dropped|deferred|bots?|(google|bing|yandex)bot|spider|crawler)$"
)
# Likewise for the verdict that a response stands, and for the steps before and after it.
_APPROVED = re.compile(r"approv|accept|confirm|valid|succe|genehmigt|bestätigt|approuv|aprob|aprov|goedgekeurd")
_UNDER_WAY = re.compile(
    r"(un)?paid|complet|fulfil|ship|deliver|settled|locked|closed|pending|process|open|new|"
    r"bezahlt|versand|offen|payé|livré|attente|pagad|pago|pendi?ente"
)
_NO_RESPONSE_IN_A_NAME = {"machine", "robot", "test", "internal"}  # as cells, these are as often products or topics
_ONLY_SENT = re.compile(r"sen[dt]|delivered|delivery|processed|impressions?|all|total|gesamt")  # or all kinds together
_KIND_NAMES = re.compile(
    r"\b(status|state|event|action|activity|outcome|indicator|result|conversion|estado|estatus|statut|stato|zustand|статус)\b"
)
_EARNED = {"commission", "payout", "reward", "provision", "amount", "betrag"}
_OF_A_CAMPAIGN = {"campaign", "ad", "ads", "adset", "channel", "source", "account", "delivery"}
_PLACE_NAMES = {"state", "estado"}  # a status only if the cells say so
_CURRENCY = re.compile(rf"(?i){CURRENCIES}|[$£¥€₹]")
_OF_A_RESPONSE = re.compile(
    r"(order|transaction|txn|auftrag\w*|purchase|invoice|receipt|booking|conversion|event|response|lead|referral|click|bestell\w*|"
    r"commande|pedido)( (id|no|nr|number|ref|reference|uuid|key))?"
)
_AN_ID = re.compile(r"(\b(id|uuid|guid|key|no|number|hash|ref|reference|num[eé]ro)|nummer|nr)$")
_AUTHOR = re.compile(r"\b(author|original|retweeted|reposted|shared from|parent|root|poster|creator|owner|op)\b")
_SHARED = re.compile(r"(?i)[0-]{8,}|[\[(<](deleted|removed|unknown|none|null|anonymous)[\])>]|deleted user")
_MAYBE_SHARED = {
    "0",
    "-1",
    "guest",
    "undefined",
    "deleted",
    "anon",
    *(mark.lower() for mark in NO_VALUE | MAYBE_NO_VALUE),
}


class _Doubt(NamedTuple):
    column: str
    counts: Counter[str]
    kept: list[str] | None  # the values of the rows that likely count, if the cells show that
    is_question: bool

    def cause(self) -> str:
        values = ", ".join(f"{quote(cell) if cell else 'nothing'} on {n:,}" for cell, n in self.counts.most_common(6))
        return f"column {quote(self.column)} sorts the rows into kinds ({values})"


def propose_meanings(proposal: Proposal) -> None:
    """The first rows show which columns are worth going through."""
    table, options = proposal.table, proposal.options
    own = [name for name in proposal.free() if name not in table.joined and table.names.count(name) == 1]
    own = [name for name in own if table.kind(name) in ("text", "number", None) or _is_void(name)]
    own = [name for name in own if not str(table.sample(name)[0]).startswith(NESTED)]
    if proposal.exported or (first := next(Rows(table, options, own).parts(), None)) is None:
        return
    if not options.count_column and options.cascade_column:
        _author(proposal, first, own)
        for name in own if proposal.options.source_column else ():
            if name in proposal.free():
                _repeating_ids(proposal, first, name)
        _shared_ids(proposal, first)
    _renamed(proposal, first, own)
    _kinds(proposal, first, [name for name in own if name in proposal.free()])


def may_sort_rows(name: str, cells: list[Cell]) -> bool:
    """Whether a column is a status or a currency, rather than something that was true of a cascade."""
    texts, words = list({str(cell) for cell in cells} - {""}), set(words_of(name))
    named = bool(_KIND_NAMES.search(" ".join(words - {"event", "action"}))) or "currency" in words or _says_no(name)
    return named or _are_currencies(texts) or (len(texts) <= _MOST_KINDS and any(map(_is_void, texts)))


def _kinds(proposal: Proposal, first: Part, names: list[str]) -> None:
    names = [name for name in names if name not in (proposal.options.only_rows or ())]
    few = _few_valued(proposal, [name for name in names if _kinds_in(first, name).n_unique() <= _MOST_KINDS])
    doubts = [doubt for name, found in few.items() if (doubt := _doubt(proposal, first, name, found))]
    # A layout that works unattended is stopped only by rows that plainly do not count.
    unattended = proposal.given.layout is not None or proposal.said.columns() != proposal.given.columns()
    asked = [doubt for doubt in doubts if doubt.is_question and (doubt.kept or not unattended)]
    if asked and not proposal.has("only_rows"):
        likely = {doubt.column: doubt.kept for doubt in asked if doubt.kept}
        single = [
            {**likely, doubt.column: [cell]}
            for doubt in asked
            for cell, _ in doubt.counts.most_common(4)
            if cell != _FILLED
        ]
        choices = [json.dumps(kept, ensure_ascii=False) for kept in (likely, *single, {d.column: [] for d in asked})]
        advice = "Say which rows count with {}, where an empty list of values stands for all"
        worded = advise("; ".join(doubt.cause() for doubt in asked), advice, f"only_rows={choices[0 if likely else 1]}")
        proposal.ask("which_rows", "only_rows", choices, worded, asked[0].column)
    if left := [doubt for doubt in doubts if doubt.column not in (proposal.options.only_rows or ())]:
        cause = "; ".join(doubt.cause() for doubt in sorted(left, key=lambda doubt: not doubt.is_question)[:5])
        worded = advise(f"{cause}, and all were counted alike", "If only some count, name them with {}.", "only_rows")
        proposal.reading.findings.add("mixed_rows", "rows may differ in what they mean", worded)


def _few_valued(proposal: Proposal, names: list[str]) -> dict[str, Counter[str]]:
    """Those of the columns that have a few different cells in the whole table, with the rows of each."""
    options, counts = proposal.options, {name: Counter[str]() for name in names}
    for part in Rows(proposal.table, options, names).parts() if names else ():
        timed = part.filter(part.cells(options.time_column) != "") if options.time_column else part
        for name, found in counts.items():
            if len(found) <= _MOST_KINDS:
                found.update(dict(sorted(_kinds_in(timed, name).value_counts().rows())))
    return {name: found for name, found in counts.items() if 1 < len(found) <= _MOST_KINDS}


def _kinds_in(part: Part, name: str) -> pl.Series:
    """Of a column such as `cancelled_at` or `refund reason`, it matters only whether a cell is filled."""
    cells = part.cells(name)
    sample = {str(cell).lower() for cell in part.table.sample(name)} if _is_void(name) else set()
    if "" in sample and not sample <= {"", *FLAGS}:
        return (cells == "").replace_strict({True: "", False: _FILLED})
    return cells


def _doubt(proposal: Proposal, first: Part, name: str, counts: Counter[str]) -> _Doubt | None:
    options, words = proposal.options, set(words_of(name))
    filled = [cell for cell in counts if cell and cell not in NO_VALUE]
    if len(filled) > 1 and (_are_currencies(filled) or "currency" in words):
        return _Doubt(name, counts, None, True) if options.value_column or options.amounts() else None
    # A column that is the same on all rows of a campaign or a period describes that, and sets no row apart.
    together = [options.cascade_column, options.source_column]
    together += [options.time_column, options.year_column, options.region_column] if options.count_column else []
    keys = [Part.key(column) for column in dict.fromkeys(together) if column]
    splits = (
        bool(keys)
        and first.frame.select(keys).n_unique() < first.frame.select(*keys, _kinds_in(first, name)).n_unique()
    )
    named = bool(_KIND_NAMES.search(" ".join(word for word in words if word not in _PLACE_NAMES)))
    if words & _OF_A_CAMPAIGN and not splits:
        return None
    if all(cell.lower() in FLAGS or cell == _FILLED for cell in filled):
        # Such as a column of first days or of revenue, or one that was said not to be a flag for responses.
        roles = {*roles_of(name)} & {"delay", "value", "amount", "count", *(["event"] * (options.event_column == ""))}
        sets_apart = splits or (_says_no(name) and not options.count_column)
        if not sets_apart or not filled or (roles and not _says_no(name)) or "censored" in roles_of(name):
            return None
        kept = [cell for cell in counts if not FLAGS.get(cell.lower(), cell == _FILLED)] if _says_no(name) else None
        if kept is None and ("human" in words or any(map(_APPROVED.match, words))) and not {"not", "non"} & words:
            kept = [cell for cell in counts if FLAGS.get(cell.lower())]
        return _Doubt(name, counts, kept or None, kept is not None or counts.total() >= _FEWEST_ROWS)
    if proposal.table.kind(name) == "number" and not named and (roles_of(name) or not all(map(str.isdecimal, filled))):
        return None
    kept = [cell for cell in counts if not _is_void(cell) and not _ONLY_SENT.fullmatch(cell.lower())]
    void = any(map(_is_void, counts))
    if 0 < len(kept) < len(counts) and (splits or ((named or void) and not options.count_column)):
        return _Doubt(name, counts, kept, True)
    if counts.total() < _FEWEST_ROWS or len(filled) < 2:
        return None
    if splits and not options.count_column:
        approved = [cell for cell in counts if any(map(_APPROVED.match, words_of(cell)))]
        standing = approved and [cell for cell in counts if cell in approved or _UNDER_WAY.search(cell.lower())]
        for kept in (_worth_something(proposal, first, name), standing):
            if 0 < len(kept) < len(counts):
                return _Doubt(name, counts, kept, True)
    if named and (splits or "status" not in words):
        return _Doubt(name, counts, None, True)
    return _Doubt(name, counts, None, False) if splits and not options.count_column else None


def _worth_something(proposal: Proposal, first: Part, name: str) -> list[str]:
    """The kinds whose rows nearly all bring money, if those of the others never do, as a void order earns nothing."""
    for money in (column for column in proposal.table.names if Part.key(column) in first.frame):
        if money != name and (hint(money, "value") is not None or _EARNED & set(words_of(money))):
            rows = pl.DataFrame({"kind": first.cells(name), "earns": first.cells(money).str.contains("^[^-(]*[1-9]")})
            kinds = rows.group_by("kind", maintain_order=True).agg(pl.col("earns").mean(), pl.len())
            earning, idle = kinds.filter(pl.col("earns") > 0.9), kinds.filter(earns=0)
            if idle["len"].sum() >= _FEWEST_ROWS / 2 and earning.height + idle.height == kinds.height:
                return earning["kind"].to_list()
    return []


def _are_currencies(cells: list[str]) -> bool:
    return any(map(_CURRENCY.fullmatch, cells)) and all(len(cell) <= len("EUR") for cell in cells)


def _says_no(name: str) -> bool:
    """Whether a column marks the rows that are no responses."""
    return _is_void(name) or bool(_NO_RESPONSE_IN_A_NAME & set(words_of(name)))


def _is_void(cell: str) -> bool:
    words = words_of(cell)
    return len(words) <= _MOST_WORDS and any(map(_NO_RESPONSE.match, words)) and not {"not", "non", "no"} & set(words)


def _repeats(first: Part, cascades: str, name: str) -> pl.Series:
    """The cells of a column that an earlier row of their cascade has too."""
    pairs = pl.DataFrame({"cascade": first.cells(cascades), "id": first.cells(name)}).filter(pl.col("id") != "")
    return pairs.filter(~pl.struct(pl.all()).is_first_distinct())["id"]


def _repeating_ids(proposal: Proposal, first: Part, name: str) -> None:
    options, cells, text = proposal.options, first.cells(name), " ".join(words_of(name))
    again, is_text = _repeats(first, str(options.cascade_column), name), proposal.table.kind(name) == "text"
    holds_ids = cells.n_unique() > _MOST_KINDS and len(again) <= (1 - _MOSTLY_DIFFERENT) * len(cells)
    own = ((cells == first.cells(str(options.source_column))) & (cells != "")).sum()  # as where one refers oneself
    cause = f"column {quote(name)} has {len(again):,} ids that an earlier row of their campaign has too"
    # Numbers of one length are codes, not quantities.
    is_id = is_text or bool(_AN_ID.search(text)) or bool(cells.str.contains("^[0-9]{4,}$").all())
    of_people = hint(name, "reached") in (0, 1) and len(cells) >= _FEWEST_ROWS
    varies = len(cells) - len(again) > first.cells(str(options.cascade_column)).n_unique()
    if _OF_A_RESPONSE.fullmatch(text) and (_AN_ID.search(text) or (is_id and holds_ids)):
        if len(again) and not proposal.has("response_column"):
            worded = advise(cause, "Pass {} if such rows are one response, or an empty one", f"response_column={name}")
            proposal.ask("repeated_ids", "response_column", [name, ""], worded, name)
    elif not (holds_ids or (of_people and varies)) or options.reached_column:
        return
    elif {"reached", "node"} & set(roles_of(name)) or 0 < own < len(cells) / 2:
        if (len(again) or own) and not proposal.has("reached_column"):
            cause = cause if len(again) else f"column {quote(name)} names the row's own source on {own:,} rows"
            advice = "Pass {} if it says who responded, so that a person counts once, or an empty one"
            worded = advise(cause, advice, f"reached_column={name}")
            proposal.ask("responders", "reached_column", [name, ""], worded, name)
    elif len(again) and is_id and not options.response_column:
        advice = "If such rows are one response, pass {}; if they are one person's, pass {}."
        worded = advise(cause, advice, f"response_column={name}", f"reached_column={name}")
        proposal.reading.findings.add("repeated_ids", "some rows may belong together", worded)


def _shared_ids(proposal: Proposal, first: Part) -> None:
    """One id for all who were not identified would make them one person, who counts once."""
    options = proposal.options
    column = options.node_column or options.reached_column
    if not column or proposal.has("shared_ids"):
        return
    unnamed = NEVER_AN_ID if options.node_column else NO_VALUE | MAYBE_NO_VALUE  # by a rule of their own
    again = Counter(dict(_repeats(first, str(options.cascade_column), column).value_counts().rows()))
    again = Counter({id: n for id, n in sorted(again.items()) if id not in unnamed})
    cells = first.cells(column)
    sure = set(cells.filter(cells.str.contains(f"^(?:{_SHARED.pattern})$")).unique())
    most = [(id, n) for id, n in again.most_common(1) if n >= 3 and n > again.total() / 2]
    alone = {id for id, n in most if n >= max(_FEWEST_ROWS, 0.9 * again.total()) and cells.n_unique() > _MOST_KINDS}
    if (
        options.reached_column and options.source_column
    ):  # one who acts again and again is usual, but not where nobody else responds twice
        sure |= {id for id in alone if id not in first.cells(str(options.source_column))}
    if ids := sorted(sure | {id for id, _ in most if id.lower() in _MAYBE_SHARED}):
        cause = f"{quote(ids[0])} in column {quote(column)} may stand for many people, who would count as one"
        worded = advise(cause, "Pass {} to count each of its rows, or an empty one", f"shared_ids={as_text(ids)}")
        proposal.ask("shared_ids", "shared_ids", [as_text(ids), ""], worded, column)
    elif most and most[0][1] >= _FEWEST_ROWS:
        cause = f"{quote(most[0][0])} responds again {most[0][1]:,} times, more than all others together"
        worded = advise(cause, "If it stands for many people, name it with {}.", "shared_ids")
        proposal.reading.findings.add("shared_id", f"column {quote(column)}", worded)


def _author(proposal: Proposal, first: Part, names: list[str]) -> None:
    """In a table of shares that lacks the posts themselves, the first to share would be taken for the author."""
    options, settled = proposal.options, proposal.said
    if not options.node_column or settled.node_column or settled.source_column is not None:
        return
    for name in names:
        if _AUTHOR.search(" ".join(words_of(name))) and proposal.table.kind(name) == proposal.table.kind(
            options.node_column
        ):
            cascade, node, author = (
                first.cells(column) for column in (str(options.cascade_column), options.node_column, name)
            )
            rows = pl.DataFrame({"cascade": cascade, "author": author, "node": node})
            named = pl.col("author").filter(pl.col("author") != "")
            posts = rows.group_by("cascade", maintain_order=True).agg(
                named.first(), authors=named.n_unique(), present=(pl.col("node") == named.first()).any()
            )
            absent = posts.filter(pl.col("authors") == 1, ~pl.col("present"))
            if posts["authors"].max() == 1 and absent.height:
                cause = (
                    f"column {quote(name)} names one author for each campaign, but {absent.height:,} of them, such as "
                    f"{quote(absent['author'][0])}, have no row of their own"
                )
                advice = "Pass {} if those are the sources, or an empty one to take the earliest rows for them"
                proposal.settle(node_column="")
                proposal.ask(
                    "author", "source_column", [name, ""], advise(cause, advice, f"source_column={name}"), name
                )
                cause, people = f"column {quote(options.node_column)} then says who responded", options.node_column
                worded = advise(cause, "Pass {}, or an empty one", f"reached_column={people}")
                proposal.ask("responders", "reached_column", [people, ""], worded, people)
                return


def _renamed(proposal: Proposal, first: Part, names: list[str]) -> None:
    """A column of ids beside one of names shows where a name has changed."""
    for role in ("source", "node", "cascade"):
        field = f"{role}_column"
        if not (column := getattr(proposal.options, field)) or getattr(proposal.said, field):
            continue
        for name in names:
            words = words_of(name)
            of_role = role in roles_of(name) or (role == "node" and {"reached"} & set(roles_of(name)))
            if name not in proposal.free() or "id" not in words or not (of_role or words[:-1] == words_of(column)[:1]):
                continue
            pairs = pl.DataFrame({"id": first.cells(name), "name": first.cells(column)}).unique(maintain_order=True)
            pairs = pairs.filter(pl.col("id") != "", pl.col("name") != "")
            twice = pairs.filter(pl.col("id").is_duplicated()).sort("id", maintain_order=True)
            if twice.height and pairs["name"].is_unique().all() and pairs["id"].n_unique() > pairs.height / 2:
                (id, one), (_, other) = twice[:2].rows()
                cause = f"{quote(one)} and {quote(other)} have the same id, {quote(id)}, in column {quote(name)}"
                worded = advise(cause, "Pass {} if they are one, or {}", f"{field}={name}", f"{field}={column}")
                proposal.ask("renamed", field, [name, column], worded, name)
