"""Train, Report and Versions."""

from playwright.sync_api import expect

from tests.support.api import LONG_JOB, ok, shop_cascades
from tests.system.page.support import QUICK, plain_cascades, shown


def trained(user, version):
    user.button("Train").click()
    expect(user.heading(f"Version {version} is trained")).to_be_visible()
    return user.field("Verdict")


def test_a_version_gets_a_verdict_and_an_unusable_one_is_kept_out_of_use(shop, visit):
    shop.upload(plain_cascades(a=40, b=10, c=2), dataset="judged", time_unit="hours")
    user = visit(shop, "train?dataset=judged")
    expect(user.heading("Ready to train")).to_be_visible()
    expect(user.field("Test on")).to_have_count(0)  # the data has no dates
    expect(user.field("Learn")).to_have_count(0)  # and no values
    user.field("Audience size").fill("3")
    user.button("Train").click()
    expect(user.error("Audience size")).to_contain_text("no less than the responses of your largest campaign")
    user.field("Audience size").fill("200")
    expect(trained(user, 1)).to_contain_text("Good")
    expect(user.page.get_by_text("It is in use")).to_be_visible()
    expect(user.field("Views").get_by_role("link")).to_have_text(["Train", "Report", "Contributions", "Versions"])

    user.field("Horizon").fill("30m")
    expect(trained(user, 2)).to_contain_text("Unusable")
    assert ok(shop.get("/models/2?dataset=judged"))["horizon"] == 0.5
    expect(user.page.get_by_text("It is not in use. Version 1 still answers.")).to_be_visible()
    expect(user.field("Warnings")).to_contain_text("Clear the horizon")
    expect(user.header).to_contain_text("Version 1 in use")
    user.follow("Read the report")
    expect(user.heading("Report of version 2")).to_be_visible()
    expect(user.figure("Typical miss")).to_have_count(0)


def test_dated_campaigns_are_trained_on_as_the_server_would_by_default(shop, visit):
    cascades = plain_cascades(a=40, b=10, c=2)
    dated = [{**cascade, "start": f"2025-03-{1 + day % 28:02}T00:00:00"} for day, cascade in enumerate(cascades)]
    shop.upload(dated, dataset="dated", time_unit="hours")
    user = visit(shop, "train?dataset=dated")
    expect(user.field("Test on")).to_have_value("auto")
    trained(user, 1)
    assert ok(shop.get("/models/1?dataset=dated"))["settings"]["holdout"] == "auto"


def test_the_page_says_what_was_shown_and_names_the_campaigns_that_were_distrusted(shop, visit):
    viral = {"id": "viral", "sources": ["b"], "events": [1] * 600, "window": 10}
    shop.upload([*plain_cascades(a=40, b=10, c=2), viral], dataset="odd", time_unit="hours")
    shop.train("odd")
    model = ok(shop.get("/models/1?dataset=odd"))
    claim = f"as each source's average, and missed one campaign by {shown(model['held_out']['absolute_error'])}"
    user = visit(shop, "report?dataset=odd")
    expect(user.field("Verdict")).to_contain_text(claim)
    expect(user.column("Checks", 2)).to_have_count(len(model["checks"]))
    expect(user.column("Distrusted campaigns", 1)).to_have_text(["viral"])
    user.open("Pick sources")
    user.enter("Number of sources", "1")
    expect(user.results).to_contain_text(claim)
    expect(user.figure("Against the best plan", "small")).to_contain_text("not about how right the estimates are")


def test_a_model_of_one_campaign_is_called_weak_wherever_it_answers(shop, visit):
    shop.upload([{"sources": ["a"], "events": [1, 2, 3]}], dataset="one", time_unit="hours")
    user = visit(shop, "train?dataset=one")
    expect(trained(user, 1)).to_contain_text("Weak")
    expect(user.field("Warnings")).to_contain_text("Add more campaigns")
    user.open("Pick sources")
    expect(user.field("About this version")).to_contain_text("Version 1 is weak")
    expect(user.results).not_to_contain_text("Best by this")


def test_settings_stay_in_sight_and_an_unused_version_answers_only_where_it_is_chosen(shop, visit):
    cascades = [one | {"reached": [f"p{n}" for n in range(len(one["events"]))]} for one in plain_cascades(a=9, b=4)]
    shop.upload(cascades, dataset="tried", time_unit="hours")
    shop.train("tried", **QUICK)
    shop.upload(plain_cascades(newcomer=5), dataset="tried")
    user = visit(shop, "train?dataset=tried")
    expect(user.field("Method")).to_have_value("tcoverage")
    user.field("Audience size").fill("")
    user.field("Put the new version in use").uncheck()
    trained(user, 2)
    expect(user.field("Warnings")).to_contain_text("TCoverage does not use that. Train again with the method “Auto")
    user.page.reload()
    expect(user.field("Put the new version in use")).not_to_be_checked()

    user.follow("Compare versions")
    user.enter("Sources to compare on", "newc")
    expect(user.field("Warnings")).to_contain_text("Some sources are new to the model (Version 1)")
    expect(user.column("Answers by version", 1)).to_have_text(["Version 2", "Version 1"])
    first = ok(shop.get("/models/1?dataset=tried"))
    expect(user.column("Versions", 5).last).to_contain_text(shown(first["held_out"]["baseline_absolute_error"]))
    user.open("Curves")
    expect(user.field("Version").locator(":checked")).to_have_text("1 (in use)")

    user.field("Version").select_option(label="2 (not in use)")
    expect(user.field("About this version")).to_contain_text("Version 2 answers here, but it is not the one in use")
    user.open("Pick sources")
    expect(user.results).to_contain_text("version 2's estimates")
    user.open("Versions")
    user.open("Pick sources")
    expect(user.results).to_contain_text("version 1's estimates")

    user.open("Versions")
    user.button("Put version 2 in use").click()
    expect(user.column("Versions", 3)).to_have_text(["In use", "Put in use"])
    assert shop.influence(["a"], 1, dataset="tried")["model_version"] == 2


def test_a_double_click_starts_one_run_which_is_found_again_and_cancelled(shop, visit):
    shop.upload(shop_cascades(), dataset="twice", time_unit="hours")
    ahead = shop.submit(**LONG_JOB | {"n_features": 200_000, "promote": False})  # keeps the next one waiting
    user = visit(shop, "train?dataset=twice")
    user.button("Train").dblclick(delay=100)
    expect(user.field("Training progress")).to_be_visible()
    user.page.reload()
    expect(user.button("Train")).to_be_disabled()
    user.button("Cancel").click()
    expect(user.heading("Training was cancelled")).to_be_visible()
    ok(shop.post(f"/jobs/{ahead['id']}/cancel"))
    assert [job["state"] for job in ok(shop.get("/jobs?dataset=twice"))["jobs"]] == ["cancelled"]
    expect(user.button("Train")).to_be_enabled()
    user.open("Pick sources")
    expect(user.heading("There is no model yet")).to_be_visible()
