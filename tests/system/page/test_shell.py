"""What holds for every view: links, keys, the policy, and the wording of the server's messages."""

import pytest
from playwright.sync_api import expect

from tests.support.api import ok
from tests.system.page.support import IN_ONE_PROCESS, QUICK, plain_cascades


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


def test_an_empty_server_asks_for_its_key_and_offers_the_demo(launcher, visit):
    launcher.environment |= IN_ONE_PROCESS | {"REACHCURVE_API_KEYS": "s3cret,read:look"}
    _, api = launcher.serve()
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


def test_the_servers_messages_lose_their_api_words_but_not_the_users_own(shop, visit):
    page = visit(shop, "data").page
    for message, expected in {
        "line 3: 'a_b; c=d' is no time; name it with time_column": "Line 3: “a_b; c=d” is no time.",
        "No cascade ran past t = 1.5. Pass ?unknown=ignore. Mind it": "No campaign ran past 1.5 days. Mind it.",
        """the sources' ids hold "it's"; see GET /sources""": "The sources' ids hold “it's”.",
        "start_column is empty": "Start column is empty.",
    }.items():
        script = "async (text) => (await import('./static/wording/plain.js')).plain(text, { unit: 'days' })"
        assert page.evaluate(script, message) == expected


def test_the_page_reads_a_duration_as_the_server_does(shop, visit):
    page = visit(shop, "data").page
    script = "async (text) => (await import('./static/core/durations.js')).readDuration(text, 'hours')"
    for text in ["36h", "1d12h", "90 min", "2 weeks", "1.5", "45s", "1y", "3M", "1 month", "5ms", "h", "-1", "1,5"]:
        answer = shop.get("/influence", params={"sources": "flyer", "t": text})
        read = answer.json()["t"] if answer.is_success else []
        expected = read[0] if len(read) == 1 else float("nan")
        assert page.evaluate(script, text) == pytest.approx(expected, nan_ok=True), text
