"""Spend: splits of a budget, each source's response, and amounts and late starts in curves and plans."""

from pathlib import Path

from playwright.sync_api import expect

from reachcurve.figures import parts
from tests.support.api import ok
from tests.system.page.support import expect_plan, planned, shown

DAILY = Path(__file__).parents[3] / "examples" / "daily.csv"


def expect_split(user, split, present="usual", prices=None):
    sources = [share["source"] for share in split["shares"]]
    before = [split[present]["amounts"].get(source, 0) * (prices or {}).get(source, 1) for source in sources]
    expect(user.column("The split", 1).locator("b")).to_have_text(sources)
    expect(user.column("The split", 2).locator(".bar")).to_have_text(parts(before))
    expect(user.column("The split", 3).locator(".bar")).to_have_text(parts([one["cost"] for one in split["shares"]]))
    expect(user.figure("Revenue added within")).to_have_text(shown(split["influence"]))
    outcome = split["outcome"]
    expect(user.figure("One campaign")).to_have_text(f"{shown(outcome['lower'])} to {shown(outcome['upper'])}")


def test_a_daily_export_goes_unedited_to_a_split_of_a_budget(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "shop export.csv", DAILY.read_bytes())
    user.button("Take the likely answers").click()
    expect(user.figure("Campaigns")).to_have_text("80")
    user.button("Store and continue").click()
    user.field("Learn").select_option("value")
    user.field("What comes with no campaign").select_option(label="Learn it")
    user.field("Old campaigns").select_option(label="Fade with a half-life")
    user.button("Train").click()
    expect(user.error("Half-life")).to_be_visible()
    user.enter("Half-life", "100w")
    user.follow("Make a plan")
    user.field("Spend it").select_option(label="In one period")
    user.enter("Most to spend", "3000")

    settings = ok(shop.get("/models/1?dataset=shop export"))["settings"]
    assert (settings["measure"], settings["baseline"], settings["half_life"]) == ("value", True, 700)
    split = planned(shop, "/allocation", "shop export", budget=3000)
    assert set(split["amounts"]) == {"newsletter", "coupon-site", "search-ads", "social-ads", "podcast", "radio"}
    expect_split(user, split)
    expect(user.column("The split", 4).first).to_have_text(shown(split["marginal"][split["shares"][0]["source"]]))
    expect(user.figure("Against the best split")).to_have_text("Best by this model")
    assert sum(int(text.replace(",", "")) for text in user.column("The split", 3).all_inner_texts()) == 3000
    expect(user.results).to_contain_text("Spend that follows demand looks more effective than it is")
    assert {row["source"]: float(row["amount"]) for row in user.download("Download the split")} == split["amounts"]


def test_a_split_keeps_to_limits_prices_and_starts_and_is_compared_with_ones_own(spending, visit):
    user = visit(spending, "split?dataset=spend&budget=2000&own=radio:2000&price=podcast:2&delay=podcast:2d", width=360)
    user.page.get_by_text("Limits", exact=True).click()
    user.field("Least: radio").fill("1,200")
    expect(user.error("Least: radio")).to_contain_text("“radio”: Give a number without commas")
    user.field("Least: radio").fill("900")
    user.field("Most: radio").fill("800")
    expect(user.error("Least: radio")).to_contain_text("The least of “radio” is above its most")
    user.field("Most: radio").fill("")
    user.field("Smallest worthwhile spend").fill("350")
    terms = {"limits": {"radio": {"min": 900}}, "prices": {"podcast": 2}, "delays": {"podcast": 2}}
    terms |= {"own": {"radio": 2000}, "smallest_spend": 350}
    split = planned(spending, "/allocation", "spend", budget=2000, **terms)
    expect_split(user, split, "own", terms["prices"])
    expect(user.figure("Against your split", "small")).to_contain_text("for the same money")
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360

    user.page.get_by_role("group", name="Split by").get_by_text("Target").click()
    user.field("Revenue wanted").fill("1e7")
    expect(user.figure("^Target")).to_have_text("Not reached")
    user.field("Revenue wanted").fill("25000")
    split = planned(spending, "/allocation", "spend", target=25000, **terms)
    expect(user.figure("^Cost")).to_have_text(shown(split["cost"]))
    expect(user.figure("Against your split", "small")).to_contain_text("more money")
    expect_split(visit(spending, user.link()), split, "own", terms["prices"])

    user.follow("Track this campaign")
    expect(user.figure(", expected")).to_have_text(shown(split["outcome"]["expected"]))


def test_responses_curves_and_plans_take_amounts_and_show_the_baseline(spending, visit):
    user = visit(spending, "spend?dataset=spend&t=7")
    radio = ok(spending.get("/allocation/responses?dataset=spend&t=7&source=radio"))["curves"][0]
    tried = f"Tried at {shown(radio['least_tried'])} to {shown(radio['most_tried'])}"
    expect(user.results.get_by_role("region", name="radio")).to_contain_text(tried)
    user.enter("Only these sources", "radio")
    expect(user.results.locator("canvas")).to_have_count(1)
    assert [float(row["amount"]) for row in user.download("Download the curves")] == radio["amounts"]

    user.open("Curves")
    user.enter("Set A", "radio")
    user.page.get_by_text("Amounts and late starts").first.click()
    user.field("Amount: radio").fill("9000")
    user.field("Starts after: radio").fill("36h")
    terms = {"amounts": {"radio": 9000}, "delays": {"radio": 1.5}}
    curve = planned(spending, "/influence", "spend", sets=[{"sources": ["newsletter", "radio"], **terms}], t=14)
    expect(user.column("Sets", 3).first).to_have_text(shown(curve["results"][0]["influence"][0]))
    expect(user.results).to_contain_text(f"on top of the {shown(curve['baseline'][0])}")
    expect(user.field("Legend")).to_contain_text("With no campaign")
    expect(user.field("Warnings")).to_contain_text("This spend was never tried (Set A)")

    user.open("Pick sources")
    user.page.get_by_text("Amounts and late starts").click()
    user.field("Amount: radio").fill("9000")
    user.field("Starts after: radio").fill("36h")
    expect_plan(user, planned(spending, "/seeds", "spend", k=3, **terms))
    expect(user.results).to_contain_text("amount 9,000, starts after 1.5 days")


def test_data_without_spend_or_dates_has_no_controls_for_them(shop, visit):
    user = visit(shop, "plan")
    views = user.page.get_by_role("navigation", name="Views").get_by_role("link")
    expect(views).to_have_text(["Pick sources", "Curves"])
    expect(user.page.get_by_text("Late starts")).to_be_hidden()
    user.open("Campaign")
    expect(views).to_have_text(["Campaign", "Since training"])
    user.open("Train")
    expect(user.page.locator("form .field > label")).to_have_text(["Horizon", "Audience size", "Method"])
