import pytest

from reachcurve.errors import InvalidInput
from reachcurve.formats.files import read_file
from reachcurve.schemas.files import ReadOptions
from reachcurve.schemas.layout import Ambiguous


def described(contents):
    """Each cascade by its id, with the fields that it has, as plain values."""
    found = {}
    for id, cascade in zip(contents.ids, contents.cascades, strict=True):
        fields = {name: getattr(cascade, name) for name in cascade.__slots__ if name != "period_amounts"}
        fields["start"] = cascade.start and cascade.start.isoformat().removesuffix("T00:00:00")
        found[id] = {k: v.tolist() if hasattr(v, "tolist") else v for k, v in fields.items() if v is not None}
    return found


def left_out(contents):
    assert contents.rows.total == contents.rows.read + sum(left.rows for left in contents.rows.left_out)
    return {left.reason: left.rows for left in contents.rows.left_out}


def table(*rows):
    return "".join(",".join(map(str, row)) + "\n" if not isinstance(row, str) else row + "\n" for row in rows)


class Files:
    """Saves some content, and reads it as the library does."""

    def __init__(self, folder):
        self.folder = folder

    def read(self, content, name="table.csv", **options):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        campaigns = options.pop("campaigns", None)
        if campaigns is not None:
            (self.folder / "campaigns.csv").write_text(campaigns)
        return read_file(path, ReadOptions(**options), campaigns and self.folder / "campaigns.csv")

    def doubt(self, *arguments, **options):
        with pytest.raises(Ambiguous) as caught:
            self.read(*arguments, **options)
        return caught.value

    def questions(self, *arguments, **options):
        """Each open question's parameter, with the proposed answer."""
        return {question.parameter: question.choices[0] for question in self.doubt(*arguments, **options).questions}

    def accepted(self, *arguments, **options):
        """Read by the layout that the first refusal proposes."""
        return self.read(*arguments, **options, layout=self.doubt(*arguments, **options).layout)

    def cascades(self, *arguments, **options):
        """Each as a tuple of what it has of sources, events, window, reached and start."""
        found = []
        for c in self.read(*arguments, **options).cascades:
            fields = (c.sources, c.events.tolist(), c.window, c.reached, c.start and c.start.isoformat())
            found.append(tuple(field for field in fields if field is not None))
        return found

    def events(self, *arguments, **options):
        return [time for cascade in self.cascades(*arguments, **options) for time in cascade[1]]

    def warnings(self, *arguments, **options):
        return [notice.code for notice in self.read(*arguments, **{"time_unit": "hours", **options}).warnings]

    def refusal(self, *arguments, kind=InvalidInput, **options):
        with pytest.raises(kind) as caught:
            self.read(*arguments, **options)
        return str(caught.value)


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path)
