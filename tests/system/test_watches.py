import pytest

from healthd.system.events import budget, watches
from healthd.system.events.watches import Watches
from healthd.system.platform import PLATFORM
from tests.support.world import wait_for


@pytest.fixture
def source():
    source = PLATFORM.event_source()
    yield source
    source.stop()


def test_the_least_important_folders_give_up_their_watches_and_get_them_back(tmp_path, source, monkeypatch):
    monkeypatch.setattr(budget, "MOST_WATCHES", 3)
    a, b, c, d, e = folders = [str(tmp_path / name) for name in "abcde"]
    for name in "abcde":
        (tmp_path / name).mkdir()
    heard = []
    first, second = Watches(source, lambda path, _: heard.append(path)), Watches(source, lambda *_: None)

    def watched():
        return [one for one in folders if one in first or one in second]

    first.cover([a, b, c], {a: 3, b: 2})
    assert watched() == [a, b, c]
    second.cover([d], {d: 2})
    assert watched() == [b, c, d]
    second.cover([d, e], {})
    assert watched() == [c, d, e] and first.is_complete
    second.cover(())
    (tmp_path / "a/new").touch()
    wait_for(lambda: f"{a}/new" in heard)


def test_an_expected_folder_is_noticed_with_no_watch(tmp_path, source, monkeypatch):
    monkeypatch.setattr(watches, "GLANCE_SECONDS", 0.01)
    heard, memory = [], tmp_path / "memory"
    party = Watches(source, lambda path, _: heard.append(path))
    assert not party.cover([], {}, {str(memory)})
    memory.mkdir()
    wait_for(lambda: str(memory) in heard)
    party.cover(())
