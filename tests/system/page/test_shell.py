"""What holds for every view: links, keys, the policy, and the wording of the server's messages."""

from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from reachcurve import figures
from reachcurve.notices import Notice, advise
from tests.support.api import ok
from tests.system.page.support import QUICK, plain_cascades


def test_a_link_never_shows_the_numbers_of_another_version(shop, visit):
    def make(**responses):
        shop.upload(plain_cascades(**responses), dataset="remade", time_unit="hours")
        shop.train("remade", **QUICK)

    make(a=20, b=5)
    user = visit(shop, "plan?dataset=remade&k=1")
    link = user.link()
    assert shop.delete("/datasets/remade").status_code == 204
    make(a=5, b=20)
    user.enter("Number of sources", "2")  # the page is still open
    expect(user.results).to_contain_text("The version that gave these numbers was deleted")

    user.page.goto(link)
    expect(user.heading("That version is gone")).to_be_visible()
    user.follow("Open it with version 1")
    expect(user.column("Sources of the plan", 1)).to_have_text(["b"])


def test_a_link_says_what_it_lacks(shop, visit):
    user = visit(shop, "plan?dataset=<b>old</b>")
    expect(user.page.get_by_role("alert")).to_contain_text("no data set “<b>old</b>”")
    for view, message in [
        ("plan?model=9", "That version is gone"),
        ("plan?model=1", "names its version by number only"),
        ("plan?costs=kept-1", "too many to fit in its link"),
    ]:
        user.page.goto(f"{user.address}/#/{view}")
        expect(user.page.get_by_role("main")).to_contain_text(message)


def test_a_late_answer_does_not_undo_the_move_to_another_address(shop, visit):
    """A browser tells of a new address some time after the change. Here, not until the old view has its answer."""
    user = visit(shop, "plan")
    user.settle()
    user.page.add_init_script("addEventListener('hashchange', (e) => e.isTrusted && e.stopImmediatePropagation())")
    with user.holding("**/seeds?*", user.page.reload):
        user.page.goto(f"{user.address}/#/versions")
    expect(user.results).to_contain_text("version 1's estimates")
    user.page.evaluate("dispatchEvent(new HashChangeEvent('hashchange'))")
    expect(user.page).to_have_title("Versions · reachcurve")


def test_an_action_that_ends_after_its_view_was_left_leads_nowhere(shop, visit):
    shop.upload(plain_cascades(a=2), dataset="left", time_unit="hours")
    user = visit(shop, "data?dataset=left")
    user.page.on("dialog", lambda dialog: dialog.accept())
    button = user.button("Delete the data set").element_handle()
    with user.holding("**/datasets?dataset=left", button.click):
        user.page.goto(f"{user.address}/#/versions")
        expect(user.page).to_have_title("Versions · reachcurve")
    user.page.wait_for_function("(button) => !button.hasAttribute('aria-disabled')", arg=button)
    assert "#/versions" in user.page.evaluate("location.hash")


def test_an_empty_server_asks_for_its_key_and_offers_the_demo(launcher, visit):
    launcher.environment |= {"REACHCURVE_API_KEYS": "s3cret,read:look"}
    _, api = launcher.serve(side_processes=0)
    api.client.headers["Authorization"] = "Bearer s3cret"
    user = visit(api, "data")
    user.enter("Access key", "wrong")
    expect(user.page.get_by_role("alert")).to_contain_text("not one of this server's")
    user.enter("Access key", "look")
    user.button("Try the demo with spend").click()
    expect(user.page.get_by_role("alert")).to_contain_text("read-only")
    user.open("Train")
    user.button("Key").click()
    user.enter("Access key", " s3cret ")
    expect(user.page).to_have_title("Train · reachcurve")
    user.follow("Add data")
    user.button("Try the demo with spend").click()
    user.button("Cancel").click()
    user.open("Data")
    stored = ok(api.get("/datasets/demo with spend"))["cascades"]
    assert len({row["cascade"] for row in user.download("Download the data")}) == stored
    assert not any("s3cret" in address for address in [*user.requests, user.page.url])


def test_the_browser_refuses_markup_and_inline_scripts(shop, visit):
    user = visit(shop)
    user.settle()
    assert "script-src 'self';" in shop.get("/").headers["Content-Security-Policy"]
    refusal = user.page.evaluate("() => { try { document.body.innerHTML = '<b>'; } catch (e) { return e.message; } }")
    assert "TrustedHTML" in refusal
    user.faults.clear()


def test_a_message_is_worded_from_its_facts_and_a_stored_one_without_facts_stands_as_it_is(shop, visit):
    page = visit(shop, "data").page
    script = "async (one) => (await import('./static/wording/warnings.js')).warningText(one, { time_unit: 'days' })"
    cause, terms = "line 3: 'time_column' is no time", ["start_column", "times=offsets", "GET /jobs"]
    for notice, expected in [
        (
            Notice("new", *advise(cause, "Pass {}, {} or {}", *terms)),
            "Line 3: 'time_column' is no time. Check which column has the role “Start”, or “Times count from” under "
            "“How the file is read”.",
        ),
        (Notice("beyond_horizon", "", {"horizon": 1.00000001, "extended": True}), "It learned from the first 1 day."),
        (Notice("new_sources", "", {"sources": ["an event"], "count": 3}), "The estimate for “an event” and 2 more"),
        (Notice("rarely_off", "'a' ran nearly all the time."), "'a' ran nearly all the time. Do not trust"),
    ]:
        assert page.evaluate(script, asdict(notice))["text"].startswith(expected)


def test_the_page_and_the_commands_round_parts_alike(shop, visit):
    page = visit(shop, "data").page
    script = "async (values) => (await import('./static/wording/numbers.js')).parts(values)"
    for values in [[1333.6, 1333.6, 1332.72, 0.08], [33.33, 33.33, 33.34], [0.2, 0.1], [0]]:
        theirs, ours = page.evaluate(script, values), figures.parts(values)
        assert [float(text.replace(",", "")) for text in theirs] == [float(text.replace(",", "")) for text in ours]


def test_a_refused_number_is_told_why(shop, visit):
    user = visit(shop, "plan?by=target")
    for typed, why in {"€4000": "without a currency", "-5": "at least 0", "4,000": "commas", "4 000": "spaces"}.items():
        user.enter("Responses wanted", typed)
        expect(user.error("Responses wanted")).to_contain_text(why)


def test_an_open_page_notices_that_its_version_was_replaced(shop, visit):
    shop.upload(plain_cascades(a=20, b=5), dataset="replaced", time_unit="hours")
    shop.train("replaced", **QUICK)
    user = visit(shop, "plan?dataset=replaced&k=1")
    user.settle()
    shop.train("replaced", **QUICK)
    user.page.evaluate("dispatchEvent(new Event('focus'))")
    expect(user.field("Version").locator(":checked")).to_have_text("1 (not in use)")
    user.button("Switch to version 2").click()
    expect(user.results).to_contain_text("version 2's estimates")


def test_the_page_reads_a_duration_as_the_server_does(shop, visit):
    page = visit(shop, "data").page
    script = "async (text) => (await import('./static/core/durations.js')).readDuration(text, 'hours')"
    for text in ["36h", "1d12h", "90 min", "2 weeks", "1.5", "45s", "1y", "3M", "1 month", "5ms", "h", "-1", "1,5"]:
        answer = shop.get("/influence", params={"sources": "flyer", "t": text})
        read = answer.json()["t"] if answer.is_success else []
        expected = read[0] if len(read) == 1 else float("nan")
        assert page.evaluate(script, text) == pytest.approx(expected, nan_ok=True), text
