"""The page in a real browser, against a real server."""

import io
import re
from contextlib import ExitStack, closing

import numpy as np
import openpyxl
import pytest
from playwright.sync_api import expect

from reachcurve.simulation.audiences import SHOP
from tests.support.api import ok, shop_cascades
from tests.support.browser import Visitor, chromium
from tests.support.processes import Launcher
from tests.support.servers import eventually

TAG = "<img src=x onerror=f()>"
FORMULA = "=Café, 1+1"
QUICK = {"method": "tcoverage", "n_features": 128, "bandwidth": 0.1, "population": 1000}
COSTS = {"newsletter": 300, "app-push": 120, "coupon-site": 350, "podcast": 450, "forum-post": 60}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    with ExitStack() as stack:
        yield lambda *where, **how: stack.enter_context(closing(Visitor(browser, *where, **how)))


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """A server with one version of the data set `default`, which no test changes."""
    with closing(Launcher(tmp_path_factory.mktemp("shop"))) as launcher:
        _, api = launcher.serve()
        api.upload(shop_cascades(), time_unit="hours")
        api.train(**QUICK)
        yield api


def shown(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def planned(api, dataset="default", **question):
    return ok(api.post("/seeds", json=question, params={"dataset": dataset}))


def expect_plan(user, plan):
    expect(user.column("Sources of the plan", 1).locator("b")).to_have_text([s["source"] for s in plan["seeds"]])
    expect(user.column("Sources of the plan", 2)).to_have_text([shown(s["gain"]) for s in plan["seeds"]])
    expect(user.figure("Responses within")).to_have_text(shown(plan["influence"]))
    expect(user.results).to_contain_text(f"90% interval: {shown(plan['lower'])} to {shown(plan['upper'])}")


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


def test_from_a_spreadsheet_to_a_shared_plan_with_sources_named_like_a_tag_and_a_formula(launcher, visit):
    _, api = launcher.serve()
    user = visit(api)
    user.choose_file("Choose a file", "export.CSV", european_export())
    for answer in ("Western European (Excel's plain CSV)", "Aktion", "Day first", "Hours"):
        user.button(answer).click()
    expect(user.figure("Cascades")).to_have_text("24")
    expect(user.column("The first cascades", 3).first).to_contain_text("2025-04-03")
    expect(user.column("The first cascades", 2).filter(has_text=TAG).first).to_be_visible()
    assert ok(api.get("/datasets"))["datasets"] == []
    user.button("Store and continue").click()

    user.field("Audience size").fill("200")
    user.button("Train").click()
    expect(user.heading("Version 1 is ready")).to_be_visible()
    model = ok(api.get("/models/1"))
    assert model["settings"]["population"] == 200
    expect(user.figure("Held-out error")).to_have_text(shown(model["held_out"]["error"]))

    user.open("Curves")
    user.button("Add a set").click()
    user.enter("Set D", "<IMG")
    user.enter("Set D", "café")
    user.enter("Deadline", "90m")
    curve = api.influence([TAG, FORMULA], 1.5)
    expect(user.heading("within 1.5 hours")).to_be_visible()
    expect(user.column("Sets", 3).last).to_have_text(shown(curve["influence"][0]))
    expect(user.field("Legend").get_by_role("listitem").last).to_have_text(f"{TAG} + {FORMULA}")
    user.page.locator("canvas").hover()
    eventually(lambda: any(text.startswith(f"{TAG}: ") for text in user.page.evaluate("[...drawn]")))
    assert any(TAG in cell for row in user.download("Download the curves") for cell in (*row, *row.values()))

    user.open("Plan")
    user.plan_by("Budget")
    user.field("Costs").fill(f"{TAG}\t30\n{FORMULA}\t20\napp-push\t45")
    user.enter("Most to spend", "50")
    plan = planned(api, budget=50, costs={TAG: 30, FORMULA: 20, "app-push": 45})
    assert [seed["source"] for seed in plan["seeds"]] == [TAG, FORMULA]
    expect_plan(user, plan)
    expect(user.figure("Against the best plan")).to_have_text("Proven best")
    expect(user.column("Overlap", 1).first).to_have_text(TAG)
    assert [row["source"] for row in user.download("Download the plan")][:2] == [TAG, f"'{FORMULA}"]
    assert user.page.locator("main img").count() == 0
    link = user.link()

    api.train(**QUICK | {"horizon": 1})
    expect_plan(visit(api, link), plan)  # the link keeps its version

    user.open("Versions")
    expect(user.column("Responses by version", 1)).to_have_text(["Version 2", "Version 1"])
    expect(user.column("Versions", 3).last).to_contain_text(shown(model["held_out"]["baseline_error"]))
    user.button("Promote version 1").click()
    expect(user.column("Versions", 2)).to_have_text(["Promote", "In use"])
    assert api.influence([TAG], 1)["model_version"] == 1


def test_an_empty_server_asks_for_its_key_offers_the_demo_and_cancels_its_training(launcher, visit):
    launcher.environment["REACHCURVE_API_KEYS"] = "s3cret,read:look"
    _, api = launcher.serve()
    api.client.headers["Authorization"] = "Bearer s3cret"
    user = visit(api, "data")
    user.enter("API key", "wrong")
    expect(user.page.get_by_role("alert")).to_contain_text("not one of this server's")
    user.enter("API key", "look")
    user.button("Try the demo data").click()
    expect(user.page.get_by_role("alert")).to_contain_text("read-only")
    user.page.get_by_role("link", name="API key").click()
    user.enter("API key", " s3cret ")
    user.button("Try the demo data").click()
    expect(user.field("Training progress")).to_be_visible()
    user.page.reload()  # finds the job again
    expect(user.field("Training progress")).to_have_attribute("value", re.compile(r"0\.\d+"))
    user.button("Cancel").click()
    expect(user.heading("Training was cancelled")).to_be_visible()
    assert [job["state"] for job in ok(api.get("/jobs?dataset=demo"))["jobs"]] == ["cancelled"]
    user.open("Plan")
    expect(user.heading("There is no model yet")).to_be_visible()
    user.open("Data")
    assert len({row["cascade"] for row in user.download("Download the data")}) == 300
    assert not any("s3cret" in address for address in [*user.requests, user.page.url])

    user.page.once("dialog", lambda dialog: dialog.accept())
    user.button("Delete the data set").click()
    expect(user.button("Try the demo data")).to_be_visible()


def test_a_file_without_a_unit_is_asked_about_and_a_changed_one_replaces_only_when_told(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "weekly.txt", b"cascade,source,time\nc1,a,2\n")
    user.button("CSV").click()
    user.button("Days").click()
    expect(user.figure("Latest response")).to_have_text("2 days")
    user.button("Store and continue").click()
    expect(user.field("Data set")).to_have_value("weekly")

    user.open("Data")
    user.choose_file("Choose a file", "weekly.csv", b"cascade,source,time\nc1,a,2\nc1,a,5\n")
    user.field("Store in").select_option("weekly")
    user.button("Replace the stored ones").click()
    expect(user.field("Preview")).to_contain_text("0 new cascades, 1 replaced")
    user.button("Store and continue").click()
    expect(user.heading("Train a model")).to_be_visible()
    assert [cascade["events"] for cascade in shop.stored(dataset="weekly")] == [[2, 5]]

    user.open("Data")
    user.choose_file("Choose a file", "laws.csv", b"state,law,year\nOH,seat belts,1986\nNY,seat belts,1984\n")
    user.button("law").click()
    user.page.locator(".question", has_text="is each row someone who acted").get_by_role("button", name="state").click()
    expect(user.column("The first cascades", 2)).to_have_text(["NY"])
    expect(user.figure("Latest response")).to_have_text("2 years")

    user.choose_file("Choose a file", "example.csv", shop.get("/static/example.csv").content)
    expect(user.figure("Latest response")).to_have_text("31 hours")
    expect(user.field("Warnings")).to_have_count(0)


def test_every_kind_of_plan_shows_the_numbers_of_the_api_with_their_warnings(shop, visit):
    user = visit(shop, "plan?k=3&include=flyer&exclude=newsletter")
    plan = planned(shop, k=3, include=["flyer"], exclude=["newsletter"])
    expect_plan(user, plan)
    sources = [seed["source"] for seed in plan["seeds"]]
    shared = ok(shop.post("/seeds/evaluate", json={"sources": sources}))["overlap"]["shared"]
    expect(user.column("Overlap", 3)).to_have_text(
        ["\N{EN DASH}" if row == 1 else f"{shared[row][1] / shared[row][row]:.0%}" for row in range(3)]
    )
    user.page.get_by_text("The numbers").click()
    user.button("Use 2").click()
    expect_plan(user, planned(shop, k=2, include=["flyer"], exclude=["newsletter"]))
    user.button("Remove flyer").click()
    user.button("Remove newsletter").click()

    user.plan_by("Target")
    user.enter("Responses wanted", "5000")
    expect(user.field("Warnings").first).to_contain_text("The target is out of reach")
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
    expect(user.field("Warnings").first).to_contain_text("newsleter")
    user.page.reload()
    expect_plan(user, plan)

    user.field("Costs").fill("newsletter;1.200\npodcast;2.500")
    user.button("Show the plan").click()
    user.button("Comma, as in 1.234,5").click()
    expect(user.figure("Cost")).to_have_text("3,700")

    user.button("Clear").click()
    user.button("List the sources").click()
    expect(user.field("Costs")).to_have_value(re.compile(r"source,cost\nnewsletter,\n"))
    user.button("Clear").click()
    user.plan_by("My own")
    user.enter("Your sources", "flier")
    expect(user.page.locator("form")).to_contain_text("No source matches")
    user.enter("Your sources", "flyer")
    user.enter("Deadline", "7d")
    expect(user.field("Warnings").first).to_contain_text("This is later than the model has seen")
    user.button("Add newsletter").click()
    expect_plan(user, ok(shop.post("/seeds/evaluate", json={"sources": ["flyer", "newsletter"], "t": 168})))

    user.enter("Deadline", "soon")
    expect(user.results.get_by_role("alert")).to_contain_text("soon")
    expect(user.figure("Responses within")).to_have_count(0)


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
    user.field("Number of sources").blur()
    eventually(lambda: user.page.evaluate("'release' in window"))
    user.enter("Number of sources", "4")
    expect_plan(user, planned(shop, k=4))
    user.settle()
    user.page.evaluate("async () => { release(); await new Promise((resolve) => setTimeout(resolve, 100)); }")
    assert user.figure("Sources").all_inner_texts() == ["4"]


def test_thousands_of_sources_by_keyboard_on_a_phone(shop, visit):
    long = "a-very-long-name-" * 20
    cascades = [{"sources": [f"s{n}"], "events": [1] * (n % 3)} for n in range(3000)]
    shop.upload([*cascades, {"sources": [long], "events": [1] * 9}], dataset="many", time_unit="days")
    shop.train("many", method="tcoverage", bandwidth=0.1, max_iterations=20)
    user = visit(shop, f"curves?dataset=many&a={long}", width=360)
    user.settle()
    keyboard = user.page.keyboard
    for _ in range(8):  # five views, two lists, and the first field
        keyboard.press("Tab")
    expect(user.field("Set A")).to_be_focused()
    keyboard.type("s3")
    expect(user.page.get_by_role("listbox").get_by_role("option")).to_have_count(30)
    keyboard.press("Enter")  # s3 reaches nobody, and over a hundred others match
    keyboard.type("s299")
    second = user.page.get_by_role("listbox").get_by_role("option").nth(1).locator("bdi").inner_text()
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    expect(user.page.locator(".chips .id")).to_have_text([long, "s3", second])
    expect(user.field("Warnings")).to_contain_text("There is little data (Set A)")

    user.open("Plan")
    user.page.get_by_text("What sources cost").click()
    prices = "".join(f"s{n},7\n" for n in range(7000))
    user.choose_file("Upload costs", "prices.csv", f"{prices}{long},11".encode())
    expect(user.figure("Cost")).to_have_text("25")
    expect(user.field("Costs")).to_be_hidden()
    assert len(user.link()) < 200

    for view in ("Versions", "Plan", "Train", "Data", "Curves"):
        user.open(view)
        user.settle()
        assert user.page.evaluate("document.documentElement.scrollWidth") <= 360, view
    expect(user.page.locator(".chips .id")).to_have_count(3)


def test_a_link_to_what_is_gone_says_so(shop, visit):
    user = visit(shop, "plan?dataset=<b>old</b>")
    expect(user.page.get_by_role("alert")).to_contain_text("no data set “<b>old</b>”")
    for view, message in [("plan?model=9", "no version 9"), ("plan?costs=kept-1", "too many to fit in its link")]:
        user.page.goto(f"{user.address}/#/{view}")
        expect(user.page.get_by_role("alert")).to_contain_text(message)


def test_the_browser_refuses_markup_and_inline_scripts(shop, visit):
    user = visit(shop)
    user.settle()
    assert "script-src 'self';" in shop.get("/").headers["Content-Security-Policy"]
    refusal = user.page.evaluate("() => { try { document.body.innerHTML = '<b>'; } catch (e) { return e.message; } }")
    assert "TrustedHTML" in refusal
    user.faults.clear()
