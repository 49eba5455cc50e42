from playwright.sync_api import expect

from tests.support.api import ok

QUICK = {"method": "tcoverage", "n_features": 128, "bandwidth": 0.1, "population": 1000}


def shown(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def planned(api, path="/seeds", dataset="default", **question):
    return ok(api.post(path, json=question, params={"dataset": dataset}))


def expect_plan(user, plan):
    expect(user.column("Sources of the plan", 1).locator("b")).to_have_text([s["source"] for s in plan["seeds"]])
    expect(user.column("Sources of the plan", 2)).to_have_text([shown(s["gain"]) for s in plan["seeds"]])
    expect(user.figure(" within ")).to_have_text(shown(plan["influence"]))
    expect(user.results).to_contain_text(f"90% interval: {shown(plan['lower'])} to {shown(plan['upper'])}")


def plain_cascades(**responses):
    """Eight cascades of each source alone, with about that many responses in the first hours."""
    return [
        {"sources": [source], "events": [1 + n % 5 for n in range(count + run % 2)], "window": 10}
        for source, count in responses.items()
        for run in range(8)
    ]
