import pytest

from reachcurve import Ambiguous, InvalidInput, TooLarge, read_costs
from reachcurve.limits import MAX_SOURCES


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "costs.txt").write_bytes(text.encode(options.get("encoding", "utf-8")))
        return read_costs(tmp_path / "costs.txt", **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("source,cost\n007,1200.5\ncafé,0\n", {}),
        ("007\t1200.5\r\ncafé\t0", {}),
        ("\n007;1200,5\ncafé;0\n", {}),
        ("\t007\t1,200.50\n\tcafé\t0\n", {}),
        ('007,"$1,200.50"\ncafé, $ -  \n', {}),
        ("\ufeffPrices 2025;;\n;;\nPrice (EUR);Notes;Channel name\n1.200,50 €;x;007\n;;\n0;;café\n", {}),
        ("id,source,fee,cost\n1,007,9,USD 1\u00a0200.50\nid,source,fee,cost\n2,café,9,0\n2,café,9,0\n", {}),
        ("Kanal;Preis\n007;1200,5\ncafé;0\n", {"cost_column": "preis", "encoding": "cp1252"}),
    ],
)
def test_a_table_gives_the_same_costs_however_it_is_saved(read, text, options):
    table = read(text, **options)
    assert (table.costs, table.warnings) == ({"007": 1200.5, "café": 0}, [])


@pytest.mark.parametrize(
    ("text", "parameter"),
    [
        ("a\t1.200", "decimal"),
        ('source,cost\na,"1,200"', "decimal"),
        ("source,followers\na,5", "cost_column"),
        ("source,cost,price\na,5,6", "cost_column"),
        ("source,cost (thousands)\na,5", "cost_column"),
        ("a,3o\nb,4", "cost_column"),
        ("a,1,200\nb,4", "cost_column"),
        ("who,where,cost\na,b,5", "source_column"),
    ],
)
def test_what_could_be_misread_is_asked(read, text, parameter):
    with pytest.raises(Ambiguous) as caught:
        read(text)
    assert caught.value.parameter == parameter


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "holds no cost"),
        ("a,-1", "line 2, the cost of 'a' is '-1'"),
        ("a,1e19", "give 0, or a number"),
        ("a,n/a", "not a number"),
        ("a,5k", "not a number"),
        ("a,2²", "not a number"),
        ("a,1,200", "has 3 cells"),
        ("a,$5\nb,€5", "one currency"),
        ("a,5\na,6", "line 3, the cost of 'a' is '6': an earlier row has 5"),
        ("a,5\n,5", "line 3 has a cost but no source"),
        ("1.23457E+15,5", "rounded"),
    ],
)
def test_a_bad_row_is_refused_with_its_place(read, rows, cause):
    with pytest.raises(InvalidInput) as caught:
        read(f"source,cost\n{rows}")
    assert cause in str(caught.value)


def test_rows_that_are_left_out_and_likely_slips_bring_warnings(read):
    table = read("source,cost\nmail,1\nmail.,2\ntv,\nTotal,3\n")
    assert table.costs == {"mail": 1, "mail.": 2}
    assert [warning.code for warning in table.warnings] == ["no_cost", "total_row", "similar_ids"]


def test_too_many_rows_are_refused(read):
    with pytest.raises(TooLarge):
        read("a,1\n" * (MAX_SOURCES + 1))


@pytest.mark.parametrize(
    ("text", "parameter", "answer"),
    [
        ("Channel,Spend,Rate\na,250,0.04\nb,20,0.02", "cost_column", "Spend"),
        ("Campaign,Account,Cost\na,shop,250\nb,outlet,20", "source_column", "Campaign"),
        ("Medium,2025\na,250\nb,20", "header_row", "1"),
        ("a\tprint\t250\nb\tweb\t20", "cost_column", "3"),
    ],
)
def test_a_doubtful_column_or_header_is_asked_about_with_the_likely_answer_first(read, text, parameter, answer):
    with pytest.raises(Ambiguous) as caught:
        read(text)
    assert (caught.value.parameter, caught.value.choices[0]) == (parameter, answer)
    answers = {question.parameter: question.choices[0] for question in caught.value.questions}
    assert read(text, **answers).costs == {"a": 250, "b": 20}


def test_a_first_row_is_never_lost_as_a_header(read):
    with pytest.raises(Ambiguous) as caught:
        read("a\tfree\nb\t20")
    assert "header_row" in [question.parameter for question in caught.value.questions]
    with pytest.raises(InvalidInput, match="line 1, column '2' is 'free'"):
        read("a\tfree\nb\t20", header_row=0)


def test_a_report_with_a_title_and_a_total_is_read(read):
    table = read('Report\n"May 1, 2025 - May 31, 2025"\nCampaign,Cost\na,"1,250.00"\nTotal: Account,"1,250.00"\n')
    assert (table.costs, table.header, table.rows.read, table.rows.total) == ({"a": 1250}, ["Campaign", "Cost"], 1, 2)


def test_a_first_source_without_a_price_is_no_header(read):
    table = read("Influencer A\t\nb\t20\nc\t5")
    assert (table.costs, [warning.message[:6] for warning in table.warnings]) == ({"b": 20, "c": 5}, ["Line 1"])
    with pytest.raises(InvalidInput, match="line 1, column '2' is 'TBD'"):
        read("Influencer A\tTBD\nb\t20\nc\t5")
