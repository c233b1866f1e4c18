import errno
import os

import pytest

from fallbacks.queue import Queue, QueueFullError
from fallbacks.queue_log import NewerFormatError


def numbers(queue):
    return [item.body["n"] for item in queue.waiting()]


def test_a_file_torn_at_any_byte_loses_no_whole_entry(tmp_path):
    path = tmp_path / "queue.jsonl"
    Queue(path).put_all({f"id{n}": {"n": n, "text": 'é\n{"v":1}'} for n in range(3)})
    whole = path.read_bytes()
    for cut in range(len(whole)):
        for debris in (b"", b"\0" * 9):
            path.write_bytes(whole[:cut] + debris)
            assert numbers(Queue(path)) == list(range(whole[: cut + 1].count(b"\n")))
    path.write_bytes(b"\xff junk" + whole[:-20])
    Queue(path).put({"n": 9})
    assert numbers(Queue(path)) == [0, 1, 9]


def test_processes_agree_through_setting_aside_and_compaction(tmp_path):
    one, other = Queue(path := tmp_path / "queue.jsonl"), Queue(path)
    one.put_all({str(n): {"n": n, "pad": "x" * 2000} for n in range(100)})
    other.update("0", aside="held", reason="why")
    for n in range(1, 98):
        (one, other)[n % 2].remove(str(n), sync=False)
    assert path.stat().st_size < 100_000 and [item.body["reason"] for item in one.set_aside()] == ["why"]
    one.update("0", aside="")
    assert numbers(other) == numbers(Queue(path)) == [98, 99, 0]


def test_a_full_queue_or_disk_is_an_error_and_leaves_nothing(tmp_path, monkeypatch):
    queue = Queue(path := tmp_path / "queue.jsonl", most_items=2, most_bytes=300)
    queue.put({"n": 0})
    with pytest.raises(QueueFullError):
        queue.put({"n": "x" * 300})

    def no_space(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr(os, "fsync", no_space)
        queue.put({"n": 1})
    queue.put({"n": 2})
    with pytest.raises(QueueFullError):
        queue.put({"n": 3})
    assert numbers(Queue(path)) == [0, 2]


def test_a_newer_format_is_never_written(tmp_path):
    (path := tmp_path / "queue.jsonl").write_text(text := '{"v":2,"id":"a"}\n')
    with pytest.raises(NewerFormatError):
        Queue(path).put({})
    assert path.read_text() == text
