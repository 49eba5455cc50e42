"""A weekly table: lift tests, what was learned, contributions over time, and a quarter's budget."""

from pathlib import Path

from playwright.sync_api import expect

from reachcurve.figures import parts
from tests.support.api import ok
from tests.system.page.support import planned, shown

WEEKLY = Path(__file__).parents[3] / "examples" / "weekly.csv"
TEST = {"source": "search", "start": "2025-03-03", "end": "2025-04-14", "lift": 60000, "standard_error": 5000}


def test_a_weekly_table_goes_with_a_lift_test_to_contributions_and_a_quarters_plan(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "weekly.csv", WEEKLY.read_bytes())
    user.button("Take the likely answers").click()
    expect(user.figure("Campaigns")).to_have_text("156")
    user.button("Store and continue").click()
    user.page.get_by_text("Lift tests", exact=True).click()
    user.button("Add a lift test").click()
    for label, value in zip(("Source", "From", "Up to", "Lift"), TEST.values(), strict=False):
        user.field(label).fill(str(value))
    user.button("Train").click()
    expect(user.error("Standard error")).to_contain_text("Fill this in")
    user.enter("Standard error", "5000")
    user.follow("Make a plan")
    assert ok(shop.get("/models/1?dataset=weekly"))["settings"]["experiments"] == [TEST | {"region": None}]

    expect(user.field("Up to")).to_have_value("2026-03-30")
    user.enter("Most to spend", "170000")
    split = planned(shop, "/allocation", "weekly", budget=170_000, end="2026-03-30")
    expect(user.figure("carry-over included")).to_have_text(shown(split["influence"]))
    expect(user.figure("Against the usual mix", "small")).to_contain_text(f"to +{shown(split['usual']['gain_upper'])}")
    dearest = split["shares"][0]["source"]
    expect(user.column("The schedule", 2)).to_have_text(parts([each["amounts"][dearest] for each in split["schedule"]]))
    expect(user.field("Legend").last).to_contain_text("9 in 10 outcomes")
    assert len(user.download("Download the split")) == 13 * 5
    user.field("Up to").fill("")
    expect(user.error("Up to")).to_be_visible()

    user.open("Report")
    expect(user.column("Sources over time", 1).filter(has_text="search")).to_contain_text("tested")
    user.follow("See what each source brought")
    user.field("From").fill("2025-01-01")
    found = ok(shop.get("/contributions?dataset=weekly&start=2025-01-01"))
    expect(user.column("What each source brought", 3).locator("b")).to_have_text(
        [shown(each["added"]) for each in found["sources"]]
    )
    expect(user.figure("What came")).to_have_text(shown(found["observed"]))
    for layer in ("Would have come anyway", "radio", "What came", "Forecast", "9 in 10 outcomes"):
        expect(user.field("Legend")).to_contain_text(layer)
    assert len(user.download("Download the contributions")) == 51 * 7

    user.open("Campaign")
    expect(user.field("Deadline")).to_have_attribute("placeholder", "7")
    expect(user.page.get_by_text("None is seen to be running.")).to_be_attached()


def test_undated_campaigns_have_contributions_but_no_chart_or_returns(shop, visit):
    user = visit(shop, "brought", width=360)
    sources = ok(shop.get("/contributions"))["sources"]
    expect(user.column("What each source brought", 2).locator("b")).to_have_text(
        [shown(each["added"]) for each in sources]
    )
    expect(user.results.locator("canvas, .range")).to_have_count(0)
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360
