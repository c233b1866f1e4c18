import json

import pytest

from healthd.system import versioned
from tests.support.world import write


def test_a_file_says_its_format_and_is_private(world):
    file = world.state / "a/facts.json"
    versioned.write(file, {"name": "é"}, durable=False)
    assert (json.loads(file.read_bytes()), versioned.read(file)) == ({"format": 1, "name": "é"}, {"name": "é"})
    assert [path.stat().st_mode & 0o777 for path in (file.parent, *file.parent.iterdir())] == [0o700, 0o600]


@pytest.mark.parametrize("text", ["", "[1]", '{"name": 1}', '{"format": 2, "name": 1}', "[" * 10**5], ids=range(5))
def test_a_damaged_or_newer_file_gives_nothing(world, text):
    file = write(world.state / "facts.json", text)
    assert (versioned.read(file), versioned.is_newer(versioned.load(file))) == ({}, '"format": 2' in text)
