from pathlib import Path

from tests.released.contract import contract


def test_all_that_a_release_offered_is_still_there():
    now, lost = contract(), {}
    recorded = "".join(file.read_text() for file in Path(__file__).parent.glob("contract-*.txt")).splitlines()
    for heading, words in (line.split(": ") for line in recorded):
        if gone := set(words.split()) - now[heading]:
            lost[heading] = sorted(gone)
    assert recorded
    assert lost == {}
