"""netinf, infopath, forest and deephawkes."""

import pytest

NAMES = "1,ash.example\n2,Birch, Inc\n3,cedar\n\n"
NAMED = [(["ash.example", "cedar"], [0.2], ["Birch, Inc"]), (["cedar"], [], [])]
BY_ID = [(["1", "3"], [0.2], ["2"]), (["3"], [], [])]
NETINF = "2,100.3,3,100.1,1,100.1\n3,0\n"
INFOPATH = "a;2,100.3,3,100.1,1,100.1\nb;3,0\n"
FOREST = "2,100.3 3,100.1 1,100.1\n3,0\n"


@pytest.mark.parametrize(
    ("format", "content", "cascades"),
    [
        ("netinf", NAMES + NETINF, NAMED),
        ("netinf", NAMES + NETINF.replace(",3,", ";3,"), NAMED),
        ("netinf", (NAMES + NETINF).replace("\n", ",,\n"), NAMED),
        ("netinf", NAMES.replace("\n3", "\n\n3") + NETINF, NAMED),
        ("netinf", NETINF, BY_ID),
        ("infopath", NAMES + INFOPATH, NAMED),
        ("infopath", INFOPATH, BY_ID),
        ("forest", FOREST, BY_ID),
        ("forest", FOREST.replace(" ", "\t").replace(",", ", "), BY_ID),
    ],
)
def test_the_earliest_are_the_sources_however_the_file_is_saved(files, format, content, cascades):
    assert files.cascades(content, f"blogs.{format}.txt") == cascades
    assert files.cascades("\ufeff\r\n" + content.replace("\n", " \r\n") + "\r\n", "x", format=format) == cascades


def test_names_can_be_left_aside_and_never_merge_two_nodes(files):
    twins = NAMES.replace("cedar", "ash.example") + NETINF
    assert "node_names=false" in files.refusal(twins, format="netinf")
    assert files.cascades(twins, format="netinf", node_names=False) == BY_ID


def test_unix_times_need_their_unit_and_a_person_counts_once(files):
    line = "bo,1.285452422e+12 al,1.285456022e+12 al,1.285459622e+12 bo,1.285459622e+12 \n"
    assert "epoch_unit=milliseconds fits" in files.refusal(line, format="forest")
    options = {"format": "forest", "epoch_unit": "milliseconds"}
    assert files.cascades(line, **options) == [(["bo"], [1], ["al"], "2010-09-25T22:07:02+00:00")]
    assert files.warnings(line, **options) == ["repeated_responses"]


def test_deephawkes_counts_in_seconds_from_its_root(files):
    content = "m1\tr\t1500000000\t5\tr/u/v:7200 r:0 r/u:1800 r/u/r:3600 r/w:0\nm2\tq\t1500000000\t1\tq:0\n"
    start = "2017-07-14T02:40:00+00:00"
    assert files.read(content, format="deephawkes").time_unit == "seconds"
    assert files.cascades(content, format="deephawkes", time_unit="hours") == [
        (["r"], [0, 0.5, 2], ["w", "u", "v"], start),
        (["q"], [], [], start),
    ]
    quoted = '"m"\t"r"\t"1990"\t"2"\t"r:0 r/u:3"'
    assert files.cascades(quoted, format="deephawkes", time_unit="years") == [(["r"], [3], ["u"])]
    assert "count_mismatch" in files.warnings(content.replace("\t5\t", "\t9\t"), format="deephawkes")


@pytest.mark.parametrize(
    ("format", "content", "cause"),
    [
        ("netinf", NAMES + INFOPATH, "line 5 has 'a;2,"),
        ("netinf", NAMES + "1,0,9,1", "node '9' is not among"),
        ("netinf", NAMES.strip() + "\n" + NETINF, "blank line"),
        ("netinf", NAMES + "1,0,2,nan", "line 5: the time 'nan'"),
        ("netinf", FOREST, "no cascade"),
        ("infopath", NAMES + NETINF, "line 5"),
        ("forest", NETINF, "check the format"),
        ("forest", "a,0 b,1e99", "line 1"),
        ("forest", "", "no cascade"),
        ("deephawkes", FOREST, "check the format"),
        ("deephawkes", "m\tr\t1500000000\t2\tr:0 r/u:-5", "line 1"),
    ],
)
def test_another_format_or_a_bad_line_is_named(files, format, content, cause):
    assert cause in files.refusal(content, format=format)


def test_a_last_line_that_is_cut_off_can_be_left_out(files):
    assert "line 3" in files.refusal(FOREST + "4,1 5", format="forest")
    assert files.cascades(FOREST + "4,1 5", format="forest", leave_out="cut_short") == BY_ID
