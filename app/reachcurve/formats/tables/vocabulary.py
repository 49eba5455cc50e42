"""What the name of a column says about its role and its unit."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from reachcurve.formats.spellings import CURRENCIES
from reachcurve.formats.times import UNIT_WORDS
from reachcurve.schemas.layout import ColumnUnit

EXPORTED = {"cascade", "source", "time", "start", "window", "reached", "time_unit"}  # the columns of our own export

FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "ja", "wahr", "oui", "vrai", "si", "sí", "sim"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "nein", "falsch", "non", "faux", "não"), False),
}

_OFFSETS = "offset, delay, elapsed, elapsed time, lag, time offset, relative time, since start, time since start"
# Names that give a column its role unasked, in falling order of trust. They are compared without case, punctuation,
# `id`, `name` or a unit. A name that is added here changes how stored files are read: add it to the hints instead.
_USUAL = {
    "cascade": ["cascade", "campaign, post, message, tweet, story, item, topic, meme, thread, diffusion", "id"],
    "source": ["source, sources", "seed, seeds, channel, channels, influencer, influencers"],
    "node": ["node", "user, person, actor, adopter, account, customer, member, site"],
    "time": [
        "time",
        "t, timestamp, time stamp, ts, date, datetime, date time, event time, event date, response time, "
        f"response date, created at, occurred at, adoption time, adoption date, {_OFFSETS}",
        "",  # a unit alone, such as `hours`
    ],
    "start": ["start", "start time, start date, started, started at, launch, launch date, launch time, sent at"],
    "window": ["window", "observation window, watched for, observed for"],
    "reached": ["reached", "responder, respondent, recipient"],
    "unit": ["time unit"],
}
_TRUST = {
    role: {name: rank for rank, names in enumerate(ranks) for name in names.split(", ")}
    for role, ranks in _USUAL.items()
}

# Words that only make a column worth asking about: the strong ones, the weak ones, and those that rule it out.
_RIVAL = r"competit\w*|comp|rivals?|wettbewerb\w*|konkurr\w*|concurr\w*|competencia|concorr\w*|industry|category|market"
_RATIO = rf"per|rate|ratio|avg|average|mean|share|pct|percent|roas|cp[acm]|id|date|type|{_RIVAL}"
_SPEND = (
    r"spends?|spent|spending|costs?|investment|(?<= )s$|"  # Robyn ends a spend's name in _S
    r"\w*kosten|\w*ausgaben|coûts?|dépenses?|costes?|gastos?|inversión|investimento|custos?|spesa|uitgaven"
)
_SIZE = r"recipients|size|audience|population|contacts|members|empfänger|\w*größe|einwohner|taille|destinat\w+|tamaño"
_UNPAID = r"newsletters?|organic"
_CONTEXT = (
    r"\w*prices?|\w*preise?|prix|precios?|preços?|prezz[oi]|prijs|"
    r"discounts?|markdowns?|rabatt\w*|remise|descuento|desconto|sconto|korting|promos?|promotions?|aktion|^sale$|offer|"
    r"holidays?|\w*feiertage?|ferien|férié|vacances|festivo|feriado|festività|feestdag|christmas|easter|black friday|"
    r"weather|wetter|météo|clima|temp|temperat\w+|rain(fall)?|regen|pluie|lluvia|snow\w*|precip\w*|sunshine|humidity|"
    r"season\w*|saison|cpi|inflation|unemployment|gdp|confidence|sentiment|covid|lockdown|"
    r"stores|(store|shop) count|distribution|stock ?outs?|topic|thema|sujet|tema|theme|genre|language|format|"
    rf"^(c|z|ctrl|control|var) ?\d+$|control$|{_RIVAL}"
)
_HINTS = {
    "cascade": (
        r"campaigns?|promotion|mailing|[ck]ampagne|campaña",
        r"experiment|offer|flight",
        r"type|start|end|status",
    ),
    "source": (
        r"channels?|sources?|medium|platform|network|publisher|[ck]anale?|kanaal|medio|média",
        r"type|placement|partner|creator|list|segment|referrer",
        "date",
    ),
    "time": (r"date|timestamp|datetime|time", r"days?|weeks?|month|year|at|period", r"start|end|launch|sen[dt]|unit"),
    "clock": (r"hour|hr|time|clock", None, r"start|launch|sen[dt]|end"),
    "start": (r"start(s|ed)?|launch(ed)?|sen[dt]|begin|began|mailed|posted|published", r"created|from", None),
    "end": (r"end(s|ed)?|until|stop|finish|expiry|last day", None, None),
    "reached": (
        r"user|person|customer|member|household|visitor|contact|subscriber|email|reader|buyer|referee|author|kunde\w*|cliente",
        r"account|client|device",
        rf"{_RATIO}|agent|segment|tier|status|country",
    ),
    "count": (
        r"counts?|cnt|^n|^y$|number of|num|conversions?|conv|responses|responders|orders|purchases|sales|sign ?ups|"
        r"leads|installs|events|results|transactions|quantity|qty|redemptions|registrations|bookings|freq(uency)?|"
        r"weight|units|subscriptions|cases|adoptions|cumulative|^total$|^kpi$|anzahl|\w*käufe|bestellungen|absatz|"
        r"conversiones|ventas|pedidos|ventes|commandes|vendas|vendite|ordini|verkopen",
        r"clicks|sessions|users|visits|views|opens|retweets|shares|replies",
        rf"{_RATIO}|cost|spend|value|revenue|time|days|followers?|friends?|subscribers?|words?|sent|mailed|{_SIZE}|"
        r"prices?|discount|holidays?|promos?|(store|shop) count|of stores",
    ),
    "event": (r"^e$|event|observed|converted|responded|response|clicked|redeemed|purchased|status|outcome", None, "id"),
    "censored": (r"cens|censor(ed|ing)?", None, None),
    "value": (
        r"revenue|value|turnover|gmv|income|worth|\w*umsatz|ingresos|chiffre d affaires|receita|fatturato|ricavi|omzet",
        r"sales|profit|margin|total price",
        _RATIO,
    ),
    "amount": (
        _SPEND,
        r"mailed|sent|letters|impressions?|impr|grps?|budget|amount|size|audience",
        _RATIO,
    ),
    "delay": (r"first day|(source|channel) (start|launch|delay)|start (delay|day)|late start|delay", None, None),
    "region": (
        r"(regions?|región|geo|geography|dma|market|markt|country|land|pays|país|city|stadt|ville|ciudad|territory|"
        r"province|bundesland|gebiet|store|filiale|branch|location|standort)( (id|name|code|no|nr|number))?",
        r"state|estado|area|zon[ae]|retailer",
        r"count|size|share|type|spend|sales|price",
    ),
    "size": (_SIZE, r"sent|mailed|delivered|n|users|customers|people|households|subscribers", r"per|rate|order|file"),
    "context": (_CONTEXT, None, rf"id|total|{_SPEND}"),
}
# What else the name of a column may say.
_KINDS = {
    "spend": rf"{_SPEND}|budget",
    "rival": _RIVAL,
    "expense": r"cogs|of goods|(shipping|unit|product|fixed|labou?r) costs?",
    "ratio": r"roas|roi|cp[aclm]|ctr|cvr|aov|conversion rate|cost per|per (click|order)|id",
    "exposure": (
        r"impressions?|impr?s?|clicks?|klicks?|views|reach|grps?|trps?|sends|sent|opens|sessions|visits|traffic|"
        rf"visitors|users|{_UNPAID}|(?<= )[ip]$"
    ),
    "unpaid": _UNPAID,
    "channel": (
        r"tv|television|radio|print|press|newspapers?|magazines?|ooh|outdoor|billboards?|cinema|flyers?|sponsor\w*|"
        r"search|sem|sea|ppc|social|display|banners?|video|audio|podcasts?|e?mail|sms|affiliates?|influencers?|"
        r"ads?|advertising|media|facebook|meta|instagram|google|youtube|tiktok|linkedin|bing|snapchat|pinterest"
    ),
    "calendar": (
        r"^((year|yr|jahr|quarter|qtr|month|monat|week|wk|woche|kw|day|weekday|dow|doy|period|t|trend|index|row|unnamed|"
        r"(day|week)of(year|month|week)|iso|calendar|fiscal|of|number|num|no|nr|name|\d+)( |$))+$"
    ),
    "note": r"notes?|comments?|remarks?|description|title|subject|url|link|owner|id|bemerkung|kommentar",
}
_WITHIN_A_YEAR = {
    **dict.fromkeys(("week", "wk", "kw", "woche", "kalenderwoche", "semaine", "semana"), "week"),
    **dict.fromkeys(("month", "monat", "mois", "mes"), "month"),
    **dict.fromkeys(("quarter", "qtr", "quartal", "trimestre"), "quarter"),
}
_BESIDE_A_SOURCE = rf"(?i)(?<![^\W_])({_SPEND}|amount|budget|total|in|(?<=_)s$|{CURRENCIES})(?![^\W_])"
_UNITS: dict[str, ColumnUnit] = {
    **{word: unit for word, (unit, _) in UNIT_WORDS.items() if word not in ("m", "y")},  # too easily something else
    **{word: "weeks" for word, (_, multiple) in UNIT_WORDS.items() if multiple == 7},
    **{word: "milliseconds" for word, (_, multiple) in UNIT_WORDS.items() if multiple < 1},
    **dict.fromkeys(("month", "months"), "months"),
}


def trust(name: str, role: str) -> int | None:
    """0 for the role's own name, more for a less trusted one, and None for a name that is not usual."""
    return _TRUST.get(role, {}).get(_core(name, role)) if words_of(name) else None


def usual(names: Sequence[str], role: str) -> list[str]:
    """The most trusted of the names for a role."""
    ranks = [(name, rank) for name in names if (rank := trust(name, role)) is not None]
    best = min((rank for _, rank in ranks), default=None)
    exact = [name for name, _ in ranks if words_of(name) == [role]]  # `source` beside `source_name`
    return exact or [name for name, rank in ranks if rank == best]


def hint(name: str, role: str) -> int | None:
    """0 for a name that is a strong word alone, 1 if it holds one, 2 if it holds a weak one, or None."""
    strong, weak, _ = _HINTS.get(role, (None, None, None))
    text = " ".join(words_of(name))
    if strong is None or ruled_out(name, role):
        return None
    if re.search(rf"\b({strong})\b", text):
        return 0 if re.fullmatch(strong, text) else 1
    return 2 if weak and re.search(rf"\b({weak})\b", text) else None


def says(name: str, kind: str) -> bool:
    return bool(re.search(rf"\b({_KINDS[kind]})\b", " ".join(words_of(name))))


def ruled_out(name: str, role: str) -> bool:
    """Such as `Cost / conv.` for a count or an amount."""
    never, words = _HINTS[role][2], words_of(re.sub(r"[/%]", " per ", name))
    text = " ".join(words).removesuffix(" id" if role in ("reached", "region") else "")
    return bool(never and re.search(rf"\b({never})\b", text))


def hinted(names: Sequence[str], role: str) -> list[str]:
    """The names that suggest a role, the likeliest first."""
    ranks = {name: rank for name in names if (rank := hint(name, role)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def roles_of(name: str) -> list[str]:
    return [role for role in {**_USUAL, **_HINTS} if trust(name, role) is not None or hint(name, role) is not None]


def named(names: Sequence[str], asked: str) -> list[str]:
    """The columns that a parameter means. Letter case and punctuation matter only where they tell two apart."""
    exact = [name for name in names if name and name == asked]
    return exact or [name for name in names if words_of(name) and words_of(name) == words_of(asked)]


def unit_in(name: str) -> ColumnUnit | None:
    return _UNITS.get(_split_unit(name)[0])


def period_in(name: str) -> str | None:
    """What a column such as `week` or `month_number` numbers within a year."""
    words = [
        word for word in words_of(name) if word not in ("iso", "calendar", "number", "num", "no", "nr", "of", "year")
    ]
    return _WITHIN_A_YEAR.get(words[0]) if len(words) == 1 else None


def names_offsets(name: str) -> bool:
    return _core(name, "time") in _OFFSETS.split(", ")


def source_in(name: str) -> str:
    """`tv` in `tv_spend` or `Spend: tv (EUR)`."""
    return re.sub(_BESIDE_A_SOURCE, "", name).strip(" _-.:()[]$€£") or name


def _core(name: str, role: str) -> str:
    words = words_of(name)
    if role in ("time", "start", "window"):
        return " ".join(word for word in _split_unit(name)[1] if word not in ("in", "utc"))
    return " ".join(words[:-1] if len(words) > 1 and words[-1] in ("id", "ids", "name") else words)


def _split_unit(name: str) -> tuple[str, list[str]]:
    """The unit in `delay (min)` or `hours since start`, and the other words. `min time` and `time of day` have none."""
    words = words_of(name)
    if words and words[-1] in _UNITS and words[-2:-1] != ["of"]:
        return words[-1], words[:-1]
    if len(words) > 1 and words[0] in _UNITS and words[1] in ("since", "after", "from", "to", "elapsed", "watched"):
        return words[0], words[1:]
    return "", words


@lru_cache(maxsize=1024)
def words_of(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())
