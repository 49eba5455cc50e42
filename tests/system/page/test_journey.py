"""From a spreadsheet to a shared plan, on PostgreSQL with Celery, with sources named like a tag and a formula."""

import numpy as np
from playwright.sync_api import expect

from reachcurve.simulation.audiences import SHOP
from tests.support.api import ok
from tests.support.servers import eventually
from tests.system.page.support import QUICK, expect_plan, planned, shown

TAG = "<img src=x onerror=f()>"
FORMULA = "=Café, 1+1"


def european_export():
    """Semicolons, cp1252, dates that read both ways, and a column name that says nothing."""
    names, rng = {"newsletter": TAG, "podcast": FORMULA, "app-push": "app-push"}, np.random.default_rng(0)
    rows = ["Aktion;Channel;Start;Time"]
    for number in range(24):
        sources = rng.choice(list(names), 1 + number % 2, replace=False)
        cell = "|".join(names[source] for source in sources)
        for hours in SHOP.cascade(sources, 23, rng).events[::5]:
            rows.append(f"c{number};{cell};03/04/2025 00:00;03/04/2025 {int(hours):02}:{int(hours % 1 * 60):02}")
    return "\r\n".join(rows).encode("cp1252")


def test_from_a_spreadsheet_to_a_shared_plan(stack, visit):
    stack.start("reachcurve", "worker")
    _, api = stack.serve()
    user = visit(api)
    user.choose_file("Choose a file", "export.CSV", european_export())
    user.answer("Western European")
    expect(user.heading("3 questions to answer")).to_be_visible()
    for choice in ("Aktion", "Day first", "Hours"):
        user.answer(choice)
    expect(user.figure("Campaigns")).to_have_text("24")
    expect(user.column("The first campaigns", 3).first).to_contain_text("2025-04-03")
    expect(user.column("The first campaigns", 2).filter(has_text=TAG).first).to_be_visible()
    assert ok(api.get("/datasets"))["datasets"] == []
    user.button("Store and continue").click()

    user.field("Audience size").fill("200")
    user.button("Train").click()
    expect(user.heading("Version 1 is trained")).to_be_visible()
    model = ok(api.get("/models/1"))
    assert model["settings"]["population"] == 200
    expect(user.figure("Typical miss")).to_have_text(shown(model["held_out"]["error"]))

    user.open("Curves")
    user.button("Add a set").click()
    user.enter("Set D", "<IMG")
    user.enter("Set D", "café")
    user.enter("Deadline", "90m")
    expect(user.heading("within 1.5 hours")).to_be_visible()
    expect(user.column("Sets", 3).last).to_have_text(shown(api.influence([TAG, FORMULA], 1.5)["influence"][0]))
    expect(user.field("Legend").get_by_role("listitem").last).to_have_text(f"Set D: {TAG} + {FORMULA}")
    user.page.locator("canvas").hover()
    eventually(lambda: any(text.startswith("Set D: ") for text in user.page.evaluate("[...drawn]")))
    assert any(TAG in row["sources"] for row in user.download("Download the curves"))

    user.open("Pick sources")
    user.plan_by("Budget")
    user.field("Costs").fill(f"{TAG}\t30\n{FORMULA}\t20\napp-push\t45")
    user.enter("Most to spend", "50")
    plan = planned(api, budget=50, costs={TAG: 30, FORMULA: 20, "app-push": 45})
    assert [seed["source"] for seed in plan["seeds"]] == [TAG, FORMULA]
    expect_plan(user, plan)
    expect(user.figure("Against the best plan")).to_have_text("Proven best")
    expect(user.figure("Against the best plan", "small")).to_contain_text("cost up to 50, from all 3 sources")
    expect(user.column("Overlap", 1).first).to_have_text(TAG)
    assert [row["source"] for row in user.download("Download the plan")][:2] == [TAG, f"'{FORMULA}"]
    assert user.page.locator("main img").count() == 0
    link = user.link()

    api.train(**QUICK | {"horizon": 12})
    other = visit(api, link)
    expect_plan(other, plan)  # the link keeps its version
    other.button("Switch to version 2").click()
    expect(other.figure("within 12 hours")).to_be_visible()
