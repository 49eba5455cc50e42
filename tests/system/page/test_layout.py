"""Data: a table's roles, questions and rows."""

from pathlib import Path

from playwright.sync_api import expect

DAILY = b"""Campaign,Channel,Date,Conversions,Revenue,Spend,Notes
spring,mail,2025-03-20,4,80,10,
spring,mail,2025-03-21,0,0,10,rain
spring,radio,2025-03-20,3,45,50,
spring,radio,2025-03-21,2,30,50,
summer,mail,2025-06-20,7,140,20,
summer,mail,2025-06-21,1,20,20,
Total,,,17,315,160,
"""


def role(user, column):
    return user.field(f"Role of {column}")


def test_a_daily_export_has_all_its_questions_asked_at_once_and_its_rows_add_up(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "daily.csv", DAILY)
    for asked in ("count the responses", "responses were worth", "how much was spent"):
        expect(user.preview.get_by_role("group", name=asked)).to_be_visible()
    expect(user.column("The top of the table", 4).first).to_have_text("4")
    expect(user.button("Store and continue")).to_be_hidden()

    user.button("Take the likely answers").click()
    expect(user.figure("Responses")).to_have_text("17")
    expect(role(user, "Conversions")).to_have_value("count_column")
    expect(user.field("Rows")).to_have_text("Of 7 rows, 6 read and 1 left out: 1 of totals (row 8).")
    expect(user.preview).to_contain_text("Columns that are not used: Notes.")
    user.button("Store and continue").click()
    expect(user.field("Learn")).to_be_visible()  # as the data has values
    assert [one["amounts"] for one in shop.stored(dataset="daily")] == [{"mail": 20, "radio": 100}, {"mail": 40}]

    user.open("Data")
    user.choose_file("Choose a file", "next week.csv", DAILY.replace(b"spring", b"autumn"))
    user.field("Store in").select_option("daily")
    expect(user.preview).to_contain_text("1 new campaign, 1 already stored")  # with no question


def test_the_role_picker_mends_a_table_that_is_refused_or_misread(shop, visit):
    user = visit(shop, "data")
    table = b"campaign,source,time,wait (days),partner\nc1,a,soon,1,x\nc1,a,later,3,x\nc2,a,never,2,y\n"
    user.choose_file("Choose a file", "roles.csv", table)
    expect(user.page.get_by_role("alert")).to_contain_text("'soon'")
    role(user, "wait (days)").select_option(label="Time or day")
    expect(user.figure("Latest response")).to_have_text("3 days")
    expect(role(user, "time")).to_have_value("")

    user.page.set_viewport_size({"width": 360, "height": 700})
    role(user, "partner").focus()
    role(user, "partner").select_option(label="Source")
    expect(user.column("The first campaigns", 2)).to_have_text(["x", "y"])
    expect(role(user, "partner")).to_be_focused()
    user.settle()
    assert user.page.get_by_role("group", name="The top of the table").evaluate("(frame) => frame.scrollLeft") > 300


def test_a_table_without_starts_or_sources_is_no_dead_end(shop, visit):
    user = visit(shop, "data")
    table = b"campaign,source,time\nc1,a,2025-03-20 10:00\nc1,a,2025-03-20 16:00\n"
    user.choose_file("Choose a file", "undated.csv", table)
    user.answer("At its first row")
    user.answer("Hours")
    expect(user.figure("Latest response")).to_have_text("6 hours")

    user.choose_file("Choose a file", "laws.csv", b"state,law,year\nOH,seat belts,1986\nNY,seat belts,1984\n")
    role(user, "law").select_option(label="Campaign")
    user.settle()
    role(user, "state").select_option(label="Who acted")
    expect(user.column("The first campaigns", 2)).to_have_text(["NY"])
    expect(user.figure("Latest response")).to_have_text("2 years")


def test_two_tables_are_joined_on_the_campaign(shop, visit):
    user = visit(shop, "data")
    user.choose_file("Choose a file", "orders.csv", b"campaign,time (days)\nc1,1\nc1,2\nc2,5\n")
    user.choose_file("Join a table of campaigns", "mailings.csv", b"campaign,source\nc1,a\nc2,b\nc3,b\n")
    expect(user.column("The first campaigns", 2)).to_have_text(["a", "b", "b"])
    expect(user.figure("Responses")).to_have_text("3")


def test_a_weekly_table_has_its_context_and_regions_proposed_and_the_picker_moves_them(shop, visit):
    header, *weeks = (Path(__file__).parents[3] / "examples" / "weekly.csv").read_text().splitlines()[:13]
    table = "\n".join([f"{header},Geo", *(f"{week},north" for week in weeks)])
    user = visit(shop, "data")
    user.choose_file("Choose a file", "weekly.csv", table.encode())
    expect(role(user, "Price")).to_have_value("context_columns")
    user.button("Take the likely answers").click()
    expect(user.preview).to_contain_text("Price: 24.9; Holiday: no")
    expect(role(user, "Geo")).to_have_value("region_column")

    role(user, "email spend").select_option(label="Context")
    expect(user.preview).to_contain_text("email spend: 455")
    role(user, "radio spend").select_option(label="Not used")
    expect(user.preview).to_contain_text("Columns that are not used: radio spend.")
    expect(user.figure("Sources")).to_have_text("3")
