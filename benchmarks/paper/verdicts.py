"""What the results say, in sentences. Every claim is computed, so the page stays true when the study is run again."""

from collections.abc import Iterable

import numpy as np
from scipy import stats

from benchmarks.paper import published, tables
from benchmarks.paper.cells import REAL
from benchmarks.paper.methods import METHODS, NAMED, OURS, TWO_STAGE
from benchmarks.paper.study import FEATURE_METHODS, MARGIN_WORLDS, Study
from benchmarks.paper.tables import label, markdown

RIVALS = tuple(method for method in METHODS if method not in OURS)
ANONYMOUS_RIVALS = tuple(method for method in RIVALS if method not in TWO_STAGE)
RIGHT_MODEL = {"exponential": "CIC", "dic": "DIC", "lt": "LT"}


def outcome(gains: np.ndarray) -> str:
    """From our gain over a rival in each draw, by a paired t-test at 5%."""
    count = len(gains)
    if count < 2 or abs(gains.mean()) <= stats.t.ppf(0.975, count - 1) * stats.sem(gains):
        return "tie"
    return "win" if gains.mean() > 0 else "loss"


def contests(study: Study) -> str:
    def errors(world: str, ours: str, rivals: Iterable[str]) -> str:
        rival = min(rivals, key=lambda method: study.mae(world, method).mean())
        own, other = study.mae(world, ours), study.mae(world, rival)
        return f"{_marked(outcome(other - own))}: {own.mean() / other.mean():.2f} of {rival}"

    def seeds(world: str) -> str:
        rival = max(RIVALS, key=lambda method: study.seed_share(world, method).mean())
        gains = study.seed_share(world, NAMED) - study.seed_share(world, rival)
        return f"{_marked(outcome(gains))}: {gains.mean():+.1f} points on {rival}"

    header = [
        "World",
        "Error of `auto`, against the best anonymous rival",
        "With `reached`, against the best rival whose model is wrong",
        "With `reached`, against the rival whose model is right",
        "Seeds with `reached`, against the best of all rivals",
    ]
    rows = [
        [
            study.title(world),
            errors(world, "auto", ANONYMOUS_RIVALS),
            errors(world, NAMED, (method for method in RIVALS if method != RIGHT_MODEL.get(world))),
            errors(world, NAMED, [RIGHT_MODEL[world]]) if world in RIGHT_MODEL else "",
            seeds(world),
        ]
        for world in study.worlds
    ]
    return markdown(header, rows)


def losses(study: Study) -> str:
    def beaten(ours: str, rivals: Iterable[str], score) -> str:
        winners = {
            world: [rival for rival in rivals if outcome(score(world, ours) - score(world, rival)) == "loss"]
            for world in study.worlds
        }
        places = [f"to {_listed(names)} on {study.title(world)}" for world, names in winners.items() if names]
        return "; ".join(places) or "to no rival"

    def accuracy(world: str, method: str) -> np.ndarray:
        return -study.mae(world, method)

    return _bullets(
        f"On error, `auto` with `reached` loses {beaten(NAMED, RIVALS, accuracy)}.",
        f"On seeds, it loses {beaten(NAMED, RIVALS, study.seed_share)}.",
        f"Among anonymous methods, `auto` loses on error {beaten('auto', ANONYMOUS_RIVALS, accuracy)}. "
        f"On seeds, it loses {beaten('auto', ANONYMOUS_RIVALS, study.seed_share)}.",
        f"Among anonymous methods, `tcoverage` loses on error {beaten('tcoverage', ANONYMOUS_RIVALS, accuracy)}.",
    )


def reproduction(study: Study) -> str:
    worlds = [world for world in study.worlds if study.title(world) in published.MAE]
    networks = [world for world in worlds if world != REAL]

    def over(method: str, rival: str) -> list[float]:
        return [study.mae(world, method).mean() / study.mae(world, rival).mean() for world in networks]

    def claim(rival: str) -> str:
        theirs = {world: published.MAE[study.title(world)] for world in worlds}
        claimed = [world for world in worlds if theirs[world]["TCoverageLearner"] < theirs[world][rival]]
        results = {world: outcome(study.mae(world, rival) - study.mae(world, "tcoverage")) for world in claimed}
        parts = [
            f"{verb} on {_listed(found)}"
            for result, verb in (("win", "wins"), ("tie", "ties"), ("loss", "**loses**"))
            if (found := [study.title(world) for world in claimed if results[world] == result])
        ]
        return f"Where the paper's learner beats {rival}, `tcoverage` {'; '.join(parts)}."

    margins = [published.margin(world) for world in networks]
    reached = sum(ours <= theirs for ours, theirs in zip(over("tcoverage", "KRR"), margins, strict=True))
    verdict = f"reproduces on {reached} of {len(networks)} networks" if reached else "does not reproduce"
    return _bullets(
        f"**The margin over KRR {verdict}.** On the networks the paper's learner has {_range(margins)} of KRR's error. "
        f"Here `tcoverage` has {_range(over('tcoverage', 'KRR'))}, and the algorithm as printed "
        f"{_range(over('as printed', 'KRR'))}.",
        *map(claim, ("KRR", "CIC", "DIC")),
    )


def margin_search(study: Study) -> str:
    sentences = []
    for world in MARGIN_WORLDS:
        found = {
            (method, change): tables.margin(study, world, method, change).mean()
            for method in FEATURE_METHODS
            for change in tables.CHANGES
        }
        (method, change), least = min(found.items(), key=lambda item: item[1])
        theirs = published.margin(world)
        opening = "one change is enough to reach" if least <= theirs else "no single change reaches"
        printed = min(value for (name, _), value in found.items() if name == "as printed")
        sentences.append(
            f"On {world}, {opening} the paper's {theirs:.2f}. The lowest is {least:.2f}, for {label(method)} under "
            f'"{change}". The algorithm as printed gets no lower than {printed:.2f}.'
        )
    return _bullets(*sentences)


def continest_check(study: Study) -> str:
    sampled = np.array(study.values("sampled", "exponential", "CIC"))
    gap = np.abs(sampled - study.values("curves", "exponential", "CIC")).mean()
    error = np.abs(sampled - study.facts("truth", "exponential")).mean()
    return (
        f"On exponential, ConTinEst and plain sampling of the same learned network differ by {gap:.2f} on average, "
        f"and CIC's error by plain sampling is {error:.2f}."
    )


def _marked(result: str) -> str:
    return "**loss**" if result == "loss" else result


def _range(values: list[float]) -> str:
    return f"{min(values):.2f} to {max(values):.2f}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _bullets(*sentences: str) -> str:
    return "\n".join(f"- {sentence}" for sentence in sentences)
