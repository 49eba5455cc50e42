import pytest

from reachcurve.errors import InvalidInput
from reachcurve.formats.files import read_file
from reachcurve.schemas.files import ReadOptions


class Files:
    """Saves some content, and reads it as the library does."""

    def __init__(self, folder):
        self.folder = folder

    def read(self, content, name="table.csv", **options):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(path, ReadOptions(**options))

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
