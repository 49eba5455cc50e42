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
    expect(user.figure("Typical miss")).to_have_text(shown(model["held_out"]["absolute_error"]))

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
    expect(user.figure("Against the best plan")).to_have_text("Best by this model")
    expect(user.figure("Against the best plan", "small")).to_contain_text("cost up to 50, from all 3 sources")
    expect(user.heading("Overlap")).to_be_visible()
    assert [row["source"] for row in user.download("Download the plan")][:2] == [TAG, f"'{FORMULA}"]
    assert user.page.locator("main img").count() == 0
    link = user.link()

    api.train(**QUICK | {"horizon": 12})
    other = visit(api, link)
    expect_plan(other, plan)  # the link keeps its version
    other.button("Switch to version 2").click()
    expect(other.figure("within 12 hours")).to_be_visible()


def weekly_export(days, columns=6):
    rows = [["Campaign", "Channel", "Date", "Orders", "Spend", "Revenue"]]
    rows += [
        [name, f"{name} mail", f"2025-03-{day:02}", day % 4 + 1, 10 + day % 3, 7 * (day % 3)] for name, day in days
    ]
    return "\n".join(",".join(map(str, row[:columns])) for row in rows).encode()


def test_next_weeks_export_is_merged_added_to_from_two_forms_and_erased(stack, visit):
    stack.start("reachcurve", "worker")
    _, api = stack.serve()
    user = visit(api)
    first = [*(("old", day) for day in range(1, 15)), *(("new", day) for day in range(12, 15))]
    user.choose_file("Choose a file", "export.csv", weekly_export(first))
    user.button("Take the likely answers").click()
    user.button("Store and continue").click()
    user.button("Train").click()
    expect(user.heading("Version 1 is trained")).to_be_visible()

    user.open("Data")
    week = [("new", day) for day in range(15, 19)]
    user.choose_file("Choose a file", "no revenue.csv", weekly_export(week, columns=5))
    user.field("Store in").select_option("default")
    user.button("Take the likely answers").click()
    expect(user.page.get_by_role("alert")).to_contain_text("only some of its responses would have a value")
    user.field("If a campaign is stored already").select_option(label="Replace it")
    expect(user.preview).to_contain_text("Days would be lost. “new” would go from 3 days to 0.")
    expect(user.preview).to_contain_text("Revenue would be lost")
    user.choose_file("Choose a file", "this week.csv", weekly_export(week))
    user.field("Store in").select_option("default")
    expect(user.figure("Spend")).to_have_text("43")
    expect(user.column("Totals", 3).nth(2)).to_have_text("76")
    user.button("Update 1 campaign and continue").click()
    expect(user.heading("Train a model")).to_be_visible()
    assert ok(api.get("/cascades/new"))["counts"] == [1, 2, 3, 4, 1, 2, 3]

    forms = [visit(api, "track?campaign=new") for _ in range(2)]
    for form in forms:
        for label, text in {"New responses": "4", "Their revenue": "9", "New spend on new mail": "5"}.items():
            form.field(label).fill(text)
    forms[0].enter("Has now run for", "2025-03-19")
    expect(forms[0].page.get_by_text("Added 4 responses")).to_be_in_viewport()
    forms[1].enter("Has now run for", "9")
    expect(forms[1].page.get_by_role("alert")).to_contain_text("Someone has added to this campaign meanwhile")
    stored = ok(api.get("/cascades/new"))
    assert (stored["counts"][7:], stored["amounts"]) == ([4], {"new mail": 81})

    user.open("Data")
    user.field("Responders to erase").fill("new mail")
    user.page.once("dialog", lambda dialog: dialog.accept())
    user.button("Erase").click()
    expect(user.page.get_by_text("Erased 1 responder")).to_be_in_viewport()
    assert not any("new mail" in api.get(path).text for path in ("/cascades", "/cascades?model=1", "/models/1"))
