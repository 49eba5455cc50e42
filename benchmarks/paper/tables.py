"""The study's tables, in Markdown."""

from collections.abc import Callable, Sequence

import numpy as np

from benchmarks.paper import published
from benchmarks.paper.cells import REAL
from benchmarks.paper.methods import METHODS, NAMED, ORACLE
from benchmarks.paper.study import FEATURE_METHODS, MARGIN_WORLDS, Study
from benchmarks.paper.synthetic import LARGEST_CAPPED_SET, POOL_SHARE

# What changes: the variation of the scenario, and the KRR that is used.
CHANGES = {
    "Nothing": ("", "KRR"),
    "Test sources were all seen in training": ("seen", "KRR"),
    "Test sources were all seen alone in training": ("seen-alone", "KRR"),
    f"All sources come from one node in {1 / POOL_SHARE:g}": ("pool", "KRR"),
    f"Sets hold at most {LARGEST_CAPPED_SET} sources": ("capped", "KRR"),
    "Sources count as events at time 0": ("sources-count", "KRR"),
    "KRR's folds split the cascades of a set": ("", "KRR split by cascade"),
    "KRR has no intercept": ("", "KRR uncentred"),
    "KRR tries only narrow kernels (gamma from 0.3)": ("", "KRR narrow"),
    "KRR is not tuned (gamma 1 / nodes, ridge 1, no intercept)": ("", "KRR untuned"),
}


def spread(values: np.ndarray, digits: int = 2) -> str:
    mean = f"{np.mean(values):,.{digits}f}"
    return f"{mean} ± {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else mean


def label(method: str) -> str:
    return "`auto` with `reached`" if method == NAMED else f"`{method}`" if method in ("tcoverage", "auto") else method


def markdown(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] + ["---:"] * (len(header) - 1), *rows))


def errors(study: Study) -> str:
    rows = _by_method(study, study.mae, 2, np.argmin)
    titles = [study.title(world) for world in study.worlds]
    for method in published.MAE["weibull"]:
        figures = (f"*{published.MAE[title][method]:.2f}*" if title in published.MAE else "" for title in titles)
        rows.append([f"*The paper's {method}*", *figures])
    return markdown(["Mean absolute error", *titles], rows)


def seeds(study: Study) -> str:
    best = (spread(np.array(study.values("reach", world, ORACLE))[:, -1], 0) for world in study.worlds)
    rows = [*_by_method(study, study.seed_share, 1, np.argmax), ["*100% is a reach of*", *best]]
    return markdown(["Reach, % of greedy on the truth", *map(study.title, study.worlds)], rows)


def seconds(study: Study) -> str:
    rows = [
        [label(method), *(f"{np.mean(study.values('seconds', world, method)):.1f}" for world in study.worlds)]
        for method in METHODS
    ]
    return markdown(["CPU seconds", *map(study.title, study.worlds)], rows)


def worlds(study: Study) -> str:
    rows = [
        [
            study.title(world),
            f"{study.facts('population', world).mean():,.0f}",
            f"{study.facts('cascades', world).mean():,.0f}",
            f"{1 - study.facts('all_seen', world).mean():.0%}",
            spread(study.facts("truth", world)[..., -1].mean(axis=1), 1),
            str(published.AVERAGE_INFLUENCE.get(world, "")),
        ]
        for world in study.worlds
    ]
    header = ["World", "Population", "Cascades", "Test sets with an unseen source", "Average influence", "The paper's"]
    return markdown(header, rows)


def features(study: Study) -> str:
    world = study.feature_worlds[-1]
    theirs = published.BY_FEATURES if study.title(world) == "MemeTracker" else {}
    rows = [
        [
            f"{count:,}",
            *(
                f"{spread(study.mae(world, method, features=key))} in "
                f"{np.mean(study.values('seconds', world, method, features=key)):.1f} s"
                for method in FEATURE_METHODS
            ),
            *(["{:.2f} in {} s".format(*theirs[count]) if count in theirs else ""] if theirs else []),
        ]
        for count, key in study.features.items()
        if not theirs or count in theirs
    ]
    return markdown([f"W, on {study.title(world)}", *map(label, FEATURE_METHODS), *["The paper"] * bool(theirs)], rows)


def margin(study: Study, world: str, method: str, change: str) -> np.ndarray:
    variation, krr = CHANGES[change]
    return study.mae(world, method, variation) / study.mae(world, krr, variation)


def margins(study: Study) -> str:
    columns = [(world, method) for world in MARGIN_WORLDS for method in FEATURE_METHODS]
    rows = [[change, *(spread(margin(study, *column, change)) for column in columns)] for change in CHANGES]
    theirs = (f"*{published.margin(world):.2f}*" for world, _ in columns)
    header = ["Error over KRR's, when this changes", *(f"{world}: {label(method)}" for world, method in columns)]
    return markdown(header, [*rows, ["*The paper*", *theirs]])


def real(study: Study) -> str:
    rows = [
        [
            label(method),
            *(spread(study.mae(REAL, method, against=truth)) for truth in ("truth", "summed")),
            spread(study.errors(REAL, method).mean(axis=(1, 2))),
        ]
        for method in METHODS
    ]
    return markdown(["Method", "Error against the union", "Against the summed length", "Bias against the union"], rows)


def _by_method(study: Study, measure: Callable, digits: int, best: Callable) -> list[list[str]]:
    rows = [[label(method)] for method in METHODS]
    for world in study.worlds:
        values = np.array([measure(world, method) for method in METHODS])
        for place, (row, own) in enumerate(zip(rows, values, strict=True)):
            row.append(f"**{spread(own, digits)}**" if place == best(values.mean(axis=1)) else spread(own, digits))
    return rows
