"""Our simulated shops, fitted by us and by PyMC-Marketing: error, the true reach of each one's split, and time."""

import argparse
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.shops.contenders import MixModel, Ours, fit_mix_models, searched_split
from reachcurve.simulation import SHOPS, Mix, Shop, make_shop, shop_history

_TEST_MIXES = 200
_DEADLINE = 7
_BUDGETS = (0.3, 1.0)  # of what all channels cost at their usual spend
_MOST = 3  # times a channel's usual spend
_STARTS = 12  # of the search for the truly best split


def scores(shop: Shop, models: list[Ours | MixModel], measure: str) -> list[tuple[float, float, float, float]]:
    """For each model: the error on new mixes, its worse split's share of the best, the baseline's ratio, and time."""
    days = np.arange(1.0, shop.days + 1)
    mixes = shop.mixes(_TEST_MIXES, np.random.default_rng(1))
    truth = shop.truth(mixes, days, measure)
    most = dict(zip(shop.channels, (_MOST * shop.usual).tolist(), strict=True))

    def true_reach(mix: Mix) -> float:
        return float(shop.truth([mix], np.array([_DEADLINE]), measure)[0, 0])

    shares = []
    for budget in shop.usual.sum() * np.array(_BUDGETS):
        reaches = np.array([true_reach(model.split(budget, _DEADLINE, most)) for model in models])
        shares.append(reaches / max(true_reach(searched_split(true_reach, budget, most, _STARTS)), *reaches))
    return [
        (
            np.abs([model.curve(mix, days) for mix in mixes] - truth).sum() / truth.sum(),
            share,
            model.baseline / shop.baseline(np.array(1.0), measure),
            model.seconds,
        )
        for model, share in zip(models, np.min(shares, axis=0), strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="of an environment that has requirements.txt of this folder")
    parser.add_argument("--shops", nargs="+", choices=SHOPS, default=SHOPS)
    parser.add_argument("--draws", type=int, default=1, help="of each shop")
    parser.add_argument("--measure", choices=("responses", "value"), default="responses")
    parser.add_argument("--adstock", choices=("geometric", "delayed"), default="geometric", help="of the mix model")
    arguments = parser.parse_args()
    cases = []
    for name in arguments.shops:
        for draw in range(arguments.draws):
            rng = np.random.default_rng([SHOPS.index(name), draw])
            cases.append((shop := make_shop(name, rng), shop_history(shop, rng)))
    rivals = iter(
        zip(cases, fit_mix_models(arguments.python, cases, arguments.measure, arguments.adstock), strict=True)
    )

    print("Each cell: ours / PyMC-Marketing's.\n")
    print("| Shop | Error | Split's true reach, of the best | Baseline, over the true one | CPU seconds |")
    print("|---" * 5 + "|")
    for name in arguments.shops:
        draws = []
        for _ in range(arguments.draws):
            (shop, history), rival = next(rivals)
            draws.append(scores(shop, [Ours(history, arguments.measure), rival], arguments.measure))
        cells = [
            " / ".join(format(fmean(draw[side][figure] for draw in draws), style) for side in (0, 1))
            for figure, style in enumerate((".1%", ".1%", ".2f", ".1f"))
        ]
        print("|", " | ".join([f"`{name}`", *cells]), "|", flush=True)


main()
