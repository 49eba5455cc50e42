"""Pick sources."""

import io
import math
import re

import openpyxl
from playwright.sync_api import expect

from tests.support.servers import eventually
from tests.system.page.support import expect_plan, planned, shown

COSTS = {"newsletter": 300, "app-push": 120, "coupon-site": 350, "podcast": 450, "forum-post": 60}
CLAIM = "Against the best plan"


def test_a_plan_by_count_shows_the_numbers_of_the_api_and_among_what_it_is_best(shop, visit):
    user = visit(shop, "plan?k=3&include=flyer&exclude=newsletter")
    plan = planned(shop, k=3, include=["flyer"], exclude=["newsletter"])
    expect_plan(user, plan)
    expect(user.figure(CLAIM)).to_have_text("Best by this model")
    expect(user.figure(CLAIM, "small")).to_contain_text("up to 3 sources with those you include, from 7 of the 8")
    expect(user.results).to_contain_text("do not show who overlaps whom")
    user.page.get_by_text("The numbers", exact=True).click()
    user.button("Use 2").click()
    expect_plan(user, planned(shop, k=2, include=["flyer"], exclude=["newsletter"]))


def test_a_plan_shows_its_overlap_its_trials_and_why_a_source_was_passed_over(shop, visit):
    def ran(source, first, size):
        return {"sources": [source], "events": [1] * size, "reached": [f"p{first + n}" for n in range(size)]}

    b, c = (f"{'<script>f()</script>' * 7}{middle}{'-with-a-long-end' * 9}" for middle in "12")
    often = [ran(*run, 10 + n % 11) for run in (("a", 0), ("twin", 0), (b, 15), (c, 50)) for n in range(22)]
    shop.upload([*often, *(ran(f"new{n}", 100 * n, 2 + n) for n in range(1, 10))], dataset="why")
    shop.train("why")
    user = visit(shop, "plan?dataset=why&k=3&include=a&explain=twin&rounds=1000")
    plan = planned(shop, dataset="why", k=3, include=["a"], explain=["twin"], rounds=1000)
    expect_plan(user, plan)
    expect(user.results.locator(".tag", has_text="trial")).to_have_count(len(plan["trials"]["sources"]))
    expect(user.results).to_contain_text(plan["trials"]["message"])
    expect(user.results).to_contain_text("'twin' was not picked because the picks already reach too much")
    expect(user.column("Who shares its audience", 1).first).to_have_text("apicked")

    with user.page.expect_download() as report:
        user.button("Download a report").click()
    assert "was not picked because the picks" in report.value.path().read_text("utf-8")

    user.enter("Fewest past campaigns", "2")
    expect(user.results).to_contain_text("No trial would pay")
    shared = planned(shop, "/seeds/evaluate", "why", sources=["a", c, b])["overlap"]["shared"]
    expect(user.column("Overlap", 2)).to_have_text(
        ["\N{EN DASH}", *(f"{shared[n][0] / shared[n][n]:.0%}" for n in (1, 2))]
    )
    eventually(lambda: len(set(user.column("Overlap", 1).all_inner_texts())) == 3)  # though shortened


def test_a_target_takes_costs_from_a_workbook_and_claims_nothing_when_out_of_reach(shop, visit):
    user = visit(shop, "plan?by=target&target=5000")
    expect(user.results).to_contain_text("The target is out of reach")
    expect(user.figure("Target")).to_have_text("Not reached")
    expect(user.figure(CLAIM)).to_have_count(0)

    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in [("Channel", "Price"), *COSTS.items(), ("newsleter", 1)]:
        book.active.append(row)
    book.save(saved)
    user.page.get_by_text("What sources cost").click()
    user.choose_file("Upload costs", "prices.xlsx", saved.getvalue())
    user.enter("Responses wanted", "250")
    plan = planned(shop, target=250, costs=COSTS, candidates=list(COSTS))
    expect_plan(user, plan)
    expect(user.figure("Cost")).to_have_text(f"{plan['cost']:,.0f}")
    expect(user.figure(CLAIM, "small")).to_contain_text("from 5 of the 8 sources")
    expect(user.field("Warnings").first).to_contain_text("newsleter")
    user.page.reload()
    expect_plan(user, plan)

    user.field("Costs").fill("newsletter;1.200\npodcast;2.500")
    user.page.get_by_role("radio", name="Comma, as in 1.234,5").click()
    expect(user.figure("Cost")).to_have_text("3,700")
    expect(user.results).not_to_contain_text("Best by this")
    user.button("Clear").click()
    user.button("List the sources").click()
    expect(user.field("Costs")).to_have_value(re.compile(r"source,cost\nnewsletter,\n"))


def test_an_own_plan_with_only_its_own_costs_is_compared_with_all_sources_and_is_remembered(shop, visit):
    own = ["flyer", "search-ads", "video-review"]
    user = visit(shop, "plan?by=own&costs=flyer,200%0Asearch-ads,350%0Avideo-review,500")
    user.paste("Your sources", ", ".join(own))
    user.field("Your sources").press("Tab")
    judged = planned(shop, "/seeds/evaluate", sources=own)
    expect_plan(user, judged)
    assert judged["share_of_best"] < 0.7
    expect(user.figure(CLAIM)).to_have_text(f"At least {math.floor(1000 * judged['share_of_best']) / 10:g}%")
    expect(user.figure(CLAIM, "small")).to_contain_text("up to 3 sources, from all 8 sources")
    eventually(lambda: "Your plan" in user.page.evaluate("[...drawn]"))

    user.plan_by("Count")
    user.open("Curves")
    user.open("Pick sources")
    user.plan_by("My own")
    user.button("Add newsletter").dblclick()
    user.enter("Deadline", "7d")
    expect_plan(user, planned(shop, "/seeds/evaluate", sources=[*own, "newsletter"], t=168))
    expect(user.field("Warnings").first).to_contain_text("It learned from the first 48 hours")


def test_pasted_costs_do_not_lose_their_first_row(shop, visit):
    user = visit(shop, "plan?by=budget&budget=800")
    user.field("Costs").fill("newsletter\t300\t5000\npodcast\t450\t900\nflyer\t20\t100")
    user.page.get_by_role("group", name="holds the costs").get_by_role("radio", name="Column 2").click()
    user.page.get_by_role("group", name="names the sources").get_by_role("radio", name="Column 1").click()
    expect(user.figure("Cost")).to_have_text("770")
    user.field("Costs").fill("newsletter\tfree\npodcast\t450\nflyer\t20")
    expect(user.error("Costs")).to_have_text("Answer the question below.")
    expect(user.figure("Cost")).to_have_count(0)


def test_a_source_to_never_pick_is_excluded_or_refused_with_its_near_miss(shop, visit):
    user = visit(shop, "plan?by=budget&budget=500&costs=newsletter,300%0Aapp-push,120%0Apodcast,450%0Aflyer,9")
    user.paste("Never pick", "Newsletter\nflyer")
    expect(user.error("Never pick")).to_contain_text("never saw “Newsletter”. It knows “newsletter”")
    expect(user.figure("within")).to_have_count(0)
    user.button("Remove Newsletter").click()
    user.paste("Never pick", "Newsletter")
    user.field("Deadline").click()
    expect(user.column("Sources of the plan", 1)).to_have_text(["app-push"])


def test_each_error_stands_beside_its_control_in_the_words_of_the_page(shop, visit):
    user = visit(shop, "plan?include=flyer&include=podcast&costs=flyer,200%0Apodcast,900")
    for label, typed, error, mended in [
        ("Deadline", "soon", "Give a number of hours", ""),
        ("Deadline", "1e30", "Give a number of hours", "1d12h"),
        ("Number of sources", "1", "More sources are under “Always include”", "2"),
        ("Number of sources", "20000", "from 1 to 10000", "2"),
    ]:
        user.enter(label, typed)
        expect(user.error(label)).to_contain_text(error)
        expect(user.results).to_have_text(f"Please check {label}.")
        user.enter(label, mended)
        expect(user.error(label)).to_have_count(0)
    expect(user.figure("within 36 hours")).to_be_visible()
    user.plan_by("Budget")
    user.enter("Most to spend", "1,000")
    expect(user.error("Most to spend")).to_contain_text("without commas")
    user.enter("Most to spend", "1000")
    expect(user.error("Most to spend")).to_contain_text("cost more than this")
    user.field("Costs").fill("flyer,200\npodcast,a lot")
    expect(user.error("Costs")).to_contain_text("'a lot'")


def test_a_click_right_after_an_edit_acts_on_the_edited_question(shop, visit):
    user = visit(shop, "plan?k=2")
    user.settle()
    user.field("Number of sources").fill("4")
    assert len(user.download("Download the plan")) == 4
    user.field("Never pick").fill("podc")
    assert "k=4&exclude=podcast" in user.link()

    user.settle()
    user.page.get_by_text("The numbers", exact=True).click()
    user.field("Deadline").fill("5")
    user.button("Use 2").click(delay=1000)  # the new answer comes while the button is held down
    expect_plan(user, planned(shop, k=2, t=5, exclude=["podcast"]))


def test_a_failed_request_can_be_tried_again(shop, visit):
    user = visit(shop, "plan?k=2")
    user.settle()
    user.page.route("**/seeds?*", lambda route: route.abort(), times=1)
    user.field("Number of sources").fill("1")
    expect(user.results).to_contain_text("The server did not answer")
    user.button("Try again").click()
    expect(user.figure("within")).to_have_text(shown(planned(shop, k=1)["influence"]))


def test_a_slow_answer_never_replaces_a_later_one(shop, visit):
    user = visit(shop, "plan?k=2")
    user.settle()
    # The first answer has arrived, so it is too late to abort, but the page gets it only after the second.
    user.page.evaluate("""() => {
      const real = fetch;
      window.fetch = async (...request) => {
        window.fetch = real;
        const body = await (await real(...request)).json();
        await new Promise((resolve) => (window.release = resolve));
        return { ok: true, json: () => body };
      };
    }""")
    user.field("Number of sources").fill("1")
    eventually(lambda: user.page.evaluate("'release' in window"))
    user.enter("Number of sources", "4")
    expect_plan(user, planned(shop, k=4))
    user.settle()
    user.page.evaluate("async () => { release(); await new Promise((resolve) => setTimeout(resolve, 100)); }")
    assert user.figure("Sources").all_inner_texts() == ["4"]
