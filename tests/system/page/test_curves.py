"""Curves, and the source picker."""

from playwright.sync_api import expect

from tests.system.page.support import shown

NO_NUMBER_IS_CUT = (
    "() => [...document.querySelectorAll('td.number')].every((td) => td.getBoundingClientRect().right <= 360)"
)


def test_curves_show_the_numbers_of_the_api_and_download_with_their_letters_and_deadline(shop, visit):
    user = visit(shop, "curves?a=flyer&c=flyer&c=podcast")
    user.field("Deadline").fill("97m")
    rows = user.download("Download the curves")
    expected = [shop.influence(sources, "97m")["influence"][0] for sources in (["flyer"], ["flyer", "podcast"])]
    at_deadline = [row for row in rows if abs(float(row["t"]) - 97 / 60) < 1e-9]
    assert [(row["set"], shown(float(row["influence"]))) for row in at_deadline] == [
        ("A", shown(expected[0])),
        ("C", shown(expected[1])),
    ]
    expect(user.column("Sets", 3)).to_have_text([shown(value) for value in expected])
    expect(user.field("Legend").get_by_role("listitem")).to_have_text(["Set A: flyer", "Set C: flyer + podcast"])

    user.field("Set B").click()
    expect(user.page.get_by_role("listbox").get_by_role("option").first).to_contain_text("alone within 48 hours")
    user.enter("Set B", "flier")
    expect(user.error("Set B")).to_contain_text("never saw “flier”")


def test_sets_of_one_source_are_told_apart_by_their_amounts_and_starts(spending, visit):
    user = visit(spending, "curves?dataset=spend&a=radio&b=radio&b_amount=radio:900&c=radio&c_delay=radio:2")
    expect(user.column("Sets", 2)).to_have_text(["radio", "radio (amount 900)", "radio (starts after 2 days)"])
    sets = {row["set"] for row in user.download("Download the curves")}
    assert sets == {"A", "B: radio (amount 900)", "C: radio (starts after 2 days)"}


def test_thousands_of_sources_by_keyboard_on_a_phone(shop, visit):
    long, alike = (f"{'a-very-long-name-' * 9}{middle}{'-with-a-long-end' * 9}" for middle in "12")
    cascades = [{"sources": [f"s{n}"], "events": [1] * (n % 3)} for n in range(3000)]
    cascades += [{"sources": [name], "events": [1] * 90} for name in (long, alike)]
    shop.upload(cascades, dataset="many", time_unit="days")
    shop.train("many", method="tcoverage", bandwidth=0.1, max_iterations=20)
    user = visit(shop, f"curves?dataset=many&a={long}", width=360)
    user.settle()
    keyboard = user.page.keyboard
    user.field("Set A").focus()
    keyboard.type("s3")
    expect(user.page.get_by_role("listbox").get_by_role("option")).to_have_count(30)
    keyboard.press("Enter")  # s3 reaches nobody, and over a hundred others match
    keyboard.type("s299")
    second = user.page.get_by_role("listbox").get_by_role("option").nth(1).locator("bdi").inner_text()
    keyboard.press("ArrowDown")
    keyboard.press("Enter")
    expect(user.page.locator(".chips .id")).to_have_text([long, "s3", second])
    expect(user.field("Warnings")).to_contain_text("There is little data (Set A)")

    user.open("Pick sources")
    user.page.get_by_text("What sources cost").click()
    prices = "".join(f"s{n},7\n" for n in range(7000))
    user.choose_file("Upload costs", "prices.csv", f"{prices}{long},11\n{alike},11".encode())
    expect(user.figure("Cost")).to_have_text("29")
    expect(user.field("Costs")).to_be_hidden()
    assert len(user.link()) < 200

    for view in ("Versions", "Report", "Pick sources", "Train", "Data", "Curves"):
        user.open(view)
        user.settle()
        assert user.page.evaluate("document.documentElement.scrollWidth") <= 360, view
        user.page.wait_for_function(NO_NUMBER_IS_CUT)
        if view == "Versions":
            expect(user.page.get_by_role("table").get_by_role("link", name="Report")).to_be_in_viewport(ratio=1)
    expect(user.page.locator(".chips .id")).to_have_count(3)
