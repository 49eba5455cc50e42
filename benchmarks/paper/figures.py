"""The study's figures. A line is the mean over draws, and its band runs from the lowest draw to the highest."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from PIL import Image

from benchmarks.paper.cells import REAL
from benchmarks.paper.methods import METHODS, NAMED, ORACLE, OURS
from benchmarks.paper.study import FEATURE_METHODS, SHARE_METHODS, SWEEP_WORLD, Study
from benchmarks.paper.synthetic import SHARES

_STYLES = {
    "tcoverage": ("#56b4e9", "-", "o"),
    "auto": ("#0060b0", "-", "s"),
    NAMED: ("#000000", "-", "D"),
    "as printed": ("#999999", "--", "o"),
    "sum of means": ("#009e73", "--", "v"),
    "KRR": ("#cc79a7", "--", "^"),
    "CIC": ("#d55e00", ":", "x"),
    "DIC": ("#e69f00", ":", "+"),
    "LT": ("#7b3fa0", ":", "*"),
    ORACLE: ("#e0002a", "-.", ""),
}


def write(study: Study, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in {"error": _error, "seeds": _seeds, "features": _features, "cascades": _cascades}.items():
        drawn = io.BytesIO()
        draw(study).savefig(drawn, format="png", dpi=90)
        Image.open(drawn).convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(
            folder / f"{name}.png", optimize=True
        )


def _error(study: Study) -> Figure:
    figure, panels = _by_world(study, "mean absolute error")
    for world, axes in panels.items():
        for method in METHODS:
            _line(axes, method, study.facts("grid", world)[0], np.abs(study.errors(world, method)).mean(axis=1))
        _logarithmic(axes)
    return _with_legend(figure)


def _seeds(study: Study) -> Figure:
    figure, panels = _by_world(study, "true reach of the seeds")
    for world, axes in panels.items():
        for method in (*METHODS, ORACLE):
            _line(axes, method, study.facts("grid", world)[0], np.array(study.values("reach", world, method)))
    return _with_legend(figure)


def _features(study: Study) -> Figure:
    worlds, counts = study.feature_worlds, list(study.features)
    figure = Figure(figsize=(8, 0.5 + 2.8 * len(worlds)), layout="constrained")
    for world, (left, right) in zip(worlds, figure.subplots(len(worlds), 2, squeeze=False), strict=True):
        for method in FEATURE_METHODS:
            keys = study.features.values()
            _line(left, method, counts, np.transpose([study.mae(world, method, features=key) for key in keys]))
            _line(
                right, method, counts, np.transpose([study.values("seconds", world, method, "", key) for key in keys])
            )
        for axes, measure in ((left, "mean absolute error"), (right, "CPU seconds")):
            axes.set(title=study.title(world), xlabel="features, W", ylabel=measure, ylim=(0, None))
            _doubling(axes, counts)
    return _with_legend(figure)


def _cascades(study: Study) -> Figure:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes = figure.subplots()
    shares = SHARES | {"": 1}
    counts = [round(share * study.facts("cascades", SWEEP_WORLD)[0]) for share in shares.values()]
    for method in SHARE_METHODS:
        _line(axes, method, counts, np.transpose([study.mae(SWEEP_WORLD, method, name) for name in shares]))
    axes.set(title=SWEEP_WORLD, xlabel="training cascades", ylabel="mean absolute error", ylim=(0, None))
    _doubling(axes, counts)
    return _with_legend(figure)


def _by_world(study: Study, measure: str) -> tuple[Figure, dict[str, Axes]]:
    rows = -(-len(study.worlds) // 3)
    figure = Figure(figsize=(11, 0.5 + 3.1 * rows), layout="constrained")
    panels = {world: figure.add_subplot(rows, 3, place) for place, world in enumerate(study.worlds, 1)}
    for world, axes in panels.items():
        axes.set(title=study.title(world), xlabel="time", ylabel=measure, xscale="log" if world == REAL else "linear")
        axes.xaxis.set_major_formatter("{x:g}")
    return figure, panels


def _line(axes: Axes, method: str, x: np.ndarray | list[int], draws: np.ndarray) -> None:
    colour, dashes, marker = _STYLES[method]
    width = 1.8 if method in OURS else 1.3
    axes.plot(x, draws.mean(axis=0), color=colour, ls=dashes, marker=marker, ms=3.5, lw=width, label=method)
    axes.fill_between(x, draws.min(axis=0), draws.max(axis=0), color=colour, alpha=0.09, lw=0)
    axes.spines[["top", "right"]].set_visible(False)


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())


def _doubling(axes: Axes, counts: list[int]) -> None:
    axes.set_xscale("log", base=2)
    axes.set_xticks(counts, [f"{count:,}" for count in counts])


def _with_legend(figure: Figure) -> Figure:
    columns = 5 if figure.get_figwidth() > 10 else 3
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=columns, frameon=False)
    return figure
