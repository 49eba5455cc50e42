"""Track: a running campaign, and the track record. Also what the report says of dates and facts."""

from datetime import date, timedelta

from playwright.sync_api import expect

from tests.support.api import ok
from tests.support.servers import eventually
from tests.system.page.support import QUICK, plain_cascades, planned, shown


def expect_forecast(user, forecast):
    """`forecast` is at one time, with the default quantiles."""
    (lowest,), *_, (highest,) = forecast["outcomes"]
    expect(user.figure(", expected")).to_have_text(shown(forecast["expected"][0]))
    expect(user.figure("Range of outcomes")).to_have_text(f"{shown(lowest)} to {shown(highest)}")


def test_a_running_campaign_is_found_forecast_and_added_to_once(spending, visit):
    def forecast():
        return ok(spending.get("/cascades/spend-demo-128/forecast?dataset=spend&t=14&target=22000"))

    user = visit(spending, "track?dataset=spend&target=22000", width=360)
    expect(user.heading("Campaign “spend-demo-128”")).to_be_visible()
    before = forecast()
    expect_forecast(user, before)
    expect(user.figure("Chance of 22,000")).to_have_text(f"{before['chance'][0]:.0%}")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360

    user.field("New responses").fill("150")
    user.enter("Has now run for", "5")
    expect(user.error("Has now run for")).to_contain_text("later than 5 days")
    start = date.fromisoformat(ok(spending.get("/cascades/spend-demo-128?dataset=spend"))["start"][:10])
    user.enter("Has now run for", str(start + timedelta(days=6)))  # the seventh day
    expect(user.error("Their revenue")).to_contain_text("Write 0 if there was none")
    user.field("Their revenue").fill("6000")
    user.button("Add to the campaign").dblclick()
    total = shown(before["so_far"]["observed"] + 6000)
    expect(user.field("Standing")).to_contain_text(f"AheadAfter 7 days it has {total}")
    expect_forecast(user, forecast())
    stored = ok(spending.get("/cascades/spend-demo-128?dataset=spend"))
    assert (stored["events"][4:], stored["counts"][5:], stored["window"]) == ([5, 7], [150], 7)

    expect(user.page.get_by_text("Added 150 responses")).to_contain_text("now stored up to 7 days")

    user.field("New responses").fill("40")
    user.field("Their revenue").fill("1500")
    user.page.once("dialog", lambda dialog: dialog.dismiss())
    with user.page.expect_event("dialog") as asked:
        user.enter("Has now run for", "155")
    assert asked.value.message.startswith("Has it really run for 155 days?")
    user.enter("Has now run for", "15")  # past the horizon, which is inside the last period
    expect(user.field("Standing")).to_contain_text("After 15 days")

    user.field("Name of the campaign").fill("spend-demo-0")
    expect(user.error("Name of the campaign")).to_contain_text("No stored campaign")


def test_a_typed_campaign_is_forecast_from_what_came_in_each_period(spending, visit):
    user = visit(spending, "track?dataset=spend&by=typed&source=newsletter&amount=newsletter:500")
    expect(user.heading("before launch")).to_be_visible()
    user.field("Has run for").fill("2")
    expect(user.results).to_contain_text("Say what has come so far")
    user.field("Revenue so far").fill("4000\n\n2000")
    expect(user.error("Revenue so far")).to_contain_text("one a line")
    user.field("Revenue so far").fill("4000\n2000\n")
    campaign = {"sources": ["newsletter"], "amounts": {"newsletter": 500}, "window": 2, "events": [1, 2]}
    campaign |= {"counts": [70, 30], "values": [4000, 2000]}
    expect_forecast(user, planned(spending, "/forecast", "spend", cascades=[campaign], t=14)["results"][0])
    expect(user.field("Standing")).to_contain_text("Behind")
    assert len(user.download("Download the forecast")) > 50
    user.field("Deadline").fill("36h")  # what had come by then is not known
    expect(user.error("Deadline")).to_contain_text("inside a period")


def test_history_is_replayed_with_the_settings_of_the_version(shop, visit):
    ok(shop.post("/demo?dataset=apart&kind=spend"), 201)
    shop.train("apart", measure="value", timeline=False)
    user = visit(shop, "replay?dataset=apart", width=360)
    user.enter("Number of dates to go back to", "1")
    expect(user.heading("The largest misses")).to_be_visible()
    record = ok(shop.get("/backtest?dataset=apart"))
    score = record["score"]
    assert (record["measure"], record["timeline"], len(record["cuts"])) == ("value", False, 1)
    expect(user.field("Standing")).to_contain_text("Better than simple rules")
    misses = [shown(one["absolute_error"]) for one in (score, *score["rivals"])]
    expect(user.column("Simple rules", 3)).to_have_text(misses)
    expect(user.column("Ranges", 2).first).to_have_text(f"{score['ranges'][0]['held']:.0%}")
    expect(user.column("Best-ranked sources", 3).first).to_have_text(shown(score["picks"]["best"][0]["delivered"]))
    expect(user.column("Misses", 3).first).to_have_text(shown(score["misses"][0]["observed"]))
    assert len(user.download("Download the forecasts")) == score["cascades"]
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360

    expect(user.page.get_by_role("main")).to_contain_text("Those are the settings of version 1.")

    user.open("Report")
    expect(user.heading("The level over time")).to_be_visible()


def test_a_replay_says_what_it_tested_and_why_the_latest_failed(shop, visit):
    cascades = [one | {"start": f"2025-03-{day:02}T00:00:00"} for day, one in enumerate(plain_cascades(a=3, b=9), 1)]
    shop.upload(cascades, dataset="replayed", time_unit="hours")
    shop.train("replayed", **QUICK)
    user = visit(shop, "replay?dataset=replayed")
    user.enter("Number of dates to go back to", "1")
    expect(user.heading("The largest misses")).to_be_visible()
    shop.train("replayed", **QUICK | {"horizon": 4})
    shop.upload({"sources": [], "events": [1], "start": "2025-04-05T00:00:00"}, dataset="replayed")
    job = ok(shop.post("/backtest?dataset=replayed", json={"cuts": ["2025-04-01T00:00:00"]}), 202)
    eventually(lambda: ok(shop.get(f"/jobs/{job['id']}"))["state"] == "failed")
    user.page.reload()
    for text in ("the settings of version 1", "says nothing of version 2", "The latest replay failed"):
        expect(user.page.get_by_role("main")).to_contain_text(text)
    user.page.evaluate("written.clear()")  # a job keeps its error only in the server's words


def test_a_campaign_may_be_named_like_a_folder(shop, visit):
    shop.upload(plain_cascades(a=3), dataset="dots", time_unit="hours")
    shop.train("dots", **QUICK)
    shop.upload([{"id": id, "sources": ["a"], "events": [1], "window": 2} for id in (".", "..")], dataset="dots")
    user = visit(shop, "track?dataset=dots&campaign=..")
    expect(user.heading("Campaign “..”")).to_be_visible()
    user.field("Campaign").select_option(".")
    expect(user.heading("Campaign “.”")).to_be_visible()
    user.enter("Has now run for", "3")
    expect(user.field("Standing")).to_contain_text("After 3 hours")
    assert ok(shop.get("/cascades%2F.?dataset=dots"))["window"] == 3


def test_a_newcomer_is_marked_and_a_version_is_held_to_what_came_since(shop, visit):
    shop.upload(plain_cascades(a=3, b=9, c=20), dataset="newcomer", time_unit="hours")
    facts = [{"id": id, "attributes": {"fans": fans}} for id, fans in {"a": 30, "b": 90, "c": 200, "new": 150}.items()]
    ok(shop.post("/sources?dataset=newcomer", json=facts), 201)
    shop.train("newcomer")
    user = visit(shop, "plan?dataset=newcomer&k=4")
    expect(user.column("Sources of the plan", 1).filter(has_text="never ran").locator("b")).to_have_text("new")
    user.open("Report")
    expect(user.column("Facts", 1)).to_have_text(["fans"])
    user.open("Since training")
    expect(user.page.get_by_role("main")).to_contain_text("no new campaign to score")

    shop.upload([{"id": "a/b?", "sources": ["new"], "events": [1], "window": 2}], dataset="newcomer")
    user.open("Campaign")
    user.field("When each new response came").fill("1\n150m")
    user.enter("Has now run for", "3")
    expect(user.error("When each new response came")).to_contain_text("from 2 hours to 3 hours")
    user.field("When each new response came").fill("2.5\n150m")
    user.button("Add to the campaign").click()
    expect(user.field("Standing")).to_contain_text("After 3 hours it has 3,")
    expect(user.field("Warnings")).to_contain_text("Some sources never ran")
    user.open("Since training")
    expect(user.column("Misses", 3)).to_have_text(["3"])


def test_a_timeline_is_replayed_period_by_period_and_says_what_its_context_did(shop, visit):
    def week(n):
        spend, sale, start = 100 + 40 * (n * 7 % 5), n % 6 == 0, date(2024, 1, 1) + timedelta(weeks=n)
        count = (300 + 10 * spend**0.5) * (1 + sale / 2) + n * n % 17
        own = {"amounts": {"a": spend}, "context": {"sale": sale}, "start": f"{start}T00:00:00"}
        return {"sources": ["a"], "events": [7], "counts": [count], "window": 7, **own}

    shop.upload([week(n) for n in range(40)], dataset="weeks", time_unit="days")
    shop.train("weeks")
    user = visit(shop, "replay?dataset=weeks")
    user.enter("Number of dates to go back to", "1")
    expect(user.figure("Periods forecast")).to_have_text("20")
    expect(user.heading("Forecast and outcome over time")).to_be_visible()
    expect(user.heading("Promised and delivered")).to_have_count(0)
    user.open("Report")
    expect(user.column("Circumstances", 1)).to_have_text(["sale"])
