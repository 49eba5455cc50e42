"""Data: adding a file, replacing, and deleting."""

from playwright.sync_api import expect

from tests.support.api import ok

CSV = {"Content-Type": "text/csv"}
NAME = "Name of the new data set"
NAMED = b"cascade,source,time (days),responder\nc1,a,1,ann\nc1,a,2,bo\nc1,a,3,cy\nc2,b,1,ann\n"


def test_a_file_without_a_kind_or_unit_is_asked_about_and_keeps_its_answers_only_when_mended(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "weekly.txt", b"cascade,source,time\nc1,a,1\nc1,a,x\n")
    user.answer("CSV")
    expect(user.page.get_by_role("alert")).to_contain_text("'x'")
    user.choose_file("Choose a file", "weekly.txt", b"cascade,source,time\nc1,a,2\n")
    user.answer("Years")
    expect(user.figure("Latest response")).to_have_text("2 years")
    user.choose_file("Choose a file", "weekly.txt", b"cascade,source,time\nc1,a,3\n")  # another file of that name
    user.answer("CSV")
    user.answer("Days")
    expect(user.figure("Latest response")).to_have_text("3 days")
    user.answer("Minutes")  # an answer stays in sight, and can be changed
    expect(user.figure("Latest response")).to_have_text("3 minutes")

    user.field(NAME).fill("default")
    expect(user.error(NAME)).to_contain_text("That name is taken")
    expect(user.button("Store and continue")).to_be_hidden()
    user.field(NAME).fill("first name")
    expect(user.button("Store and continue")).to_be_visible()
    user.field(NAME).fill(".")
    user.button("Store and continue").click()  # right after the edit
    expect(user.heading("Train a model")).to_be_visible()
    assert [cascade["events"] for cascade in shop.stored(dataset=".")] == [[3]]

    user.open("Data")
    user.page.once("dialog", lambda dialog: dialog.accept())
    user.button("Delete the data set").click()
    expect(user.heading("Data set “default”")).to_be_visible()
    assert "." not in [dataset["name"] for dataset in ok(shop.get("/datasets"))["datasets"]]


def test_a_replace_shows_the_totals_before_and_after_and_its_consent_does_not_carry_over(shop, visit):
    for name in ("north", "south"):
        ok(shop.post("/cascades", params={"dataset": name}, content=NAMED, headers=CSV), 201)
    user = visit(shop, "data")
    user.choose_file("Choose a file", "news.csv", b"cascade,source,time (days)\nc1,a,4\n")
    user.field("Store in").select_option("north")
    expect(user.column("Totals", 3)).to_have_text(["2", "5", "4"])  # merged
    user.field("If a campaign is stored already").select_option(label="Replace it")
    expect(user.column("Totals", 2)).to_have_text(["2", "4", "4"])
    expect(user.column("Totals", 3)).to_have_text(["2", "2", "1"])
    expect(user.preview).to_contain_text("Responses would be lost")
    expect(user.preview).to_contain_text("Names would be lost")

    held = []
    user.page.route("**/cascades?*", lambda route: held.append(route), times=1)
    user.field("Store in").select_option("south")
    replace = user.button("Replace 1 campaign and continue")
    replace.click()  # while the totals of the other data set are still in sight
    held[0].continue_()
    expect(user.heading("What changes in “south”")).to_be_visible()
    expect(replace).to_be_enabled()
    assert ok(shop.get("/datasets/south"))["events"] == 4
    replace.click()
    expect(user.heading("Train a model")).to_be_visible()
    assert [ok(shop.get(f"/datasets/{name}"))["events"] for name in ("north", "south")] == [4, 2]


def test_the_example_reads_with_no_question_or_warning(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "example.csv", shop.get("/static/example.csv").content)
    expect(user.figure("Latest response")).to_have_text("31 hours")
    expect(user.field("Warnings")).to_have_count(0)


def test_facts_about_sources_are_previewed_and_stored(shop, visit):
    shop.upload([{"sources": ["a"], "events": [1]}], dataset="facts", time_unit="days")
    user = visit(shop, "data?dataset=facts")
    user.choose_file("Choose a table of sources", "facts.csv", b"source;followers;topic\na;1.200;food\nb;300;cars\n")
    user.page.get_by_role("radio", name="Comma, as in").click()
    expect(user.field("Preview of the facts")).to_contain_text("2 names: 2 with none so far, 0 changed")
    assert ok(shop.get("/datasets/facts"))["attributes"] == []
    user.button("Store the facts").click()
    expect(user.page.get_by_text("Stored now")).to_contain_text("followers, topic")
    first = ok(shop.get("/sources?dataset=facts"))["sources"][0]
    assert first["attributes"] == {"followers": 1200, "topic": "food"}
    expect(user.page.get_by_text("Stored the facts of 2 sources")).to_be_in_viewport()
    user.choose_file("Choose a table of sources", "other.csv", b"source,topic\nx,food\ny,cars\n")
    expect(user.field("Preview of the facts")).to_contain_text("No name matches a source of your campaigns")


def test_erasing_and_pruning_say_what_would_go_and_wait_for_a_yes(shop, visit):
    ok(shop.post("/cascades?dataset=people", content=NAMED + b"c3,ann,1,bo\n", headers=CSV), 201)
    user = visit(shop, "data?dataset=people")
    user.button("Erase").click()
    expect(user.error("Responders to erase")).to_contain_text("Name a responder")
    user.field("Responders to erase").fill("ann\nno_body\n")
    user.field("Campaigns to erase").fill("c2")
    user.page.once("dialog", lambda dialog: dialog.dismiss())
    with user.page.expect_event("dialog") as declined:
        user.button("Erase").click()
    assert declined.value.message == "Erase 1 responder and 1 campaign? Not found: no_body. This cannot be undone."
    assert len(shop.stored(dataset="people")) == 3

    user.page.on("dialog", lambda dialog: dialog.accept())
    user.button("Erase").click()
    outcome = user.page.get_by_text("Erased 1 responder and 1 campaign from")
    expect(outcome).to_be_in_viewport()
    expect(outcome).to_contain_text("Other data sets are untouched")
    expect(user.field("Warnings")).to_contain_text("A source lost its name too")
    expect(user.figure("Campaigns")).to_have_text("2")
    assert shop.stored(dataset="people")[0]["reached"] == [None, "bo", "cy"]

    shop.delete("/cascades/c3?dataset=people")
    user.button("Prune").click()
    expect(user.page.get_by_text("Deleted 0 versions and 1 earlier state.")).to_be_visible()


def test_rows_that_may_not_count_are_asked_about(shop, visit):
    user = visit(shop, "data")
    rows = b"c1,a,1,paid\nc1,a,2,refunded\nc1,a,3,shipped\nc2,b,9,refunded\n"
    user.choose_file("Choose a file", "orders.csv", b"campaign,source,time (days),status\n" + rows)
    expect(user.page.get_by_label("Those where status is paid or shipped")).to_be_visible()
    user.answer("Those where status is paid or shipped")
    expect(user.figure("Latest response")).to_have_text("3 days")
    user.answer("All of them")
    expect(user.figure("Latest response")).to_have_text("9 days")
