import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fallbacks import LimitError, MemoryQueue
from tests.support.world import write


class Service:
    def __init__(self):
        self.got, self.room = [], float("inf")

    def __call__(self, item):
        if len(self.got) >= self.room:
            raise ConnectionError("down")
        self.got.append(item)


def test_items_wait_on_disk_and_arrive_in_order(world, caplog):
    service, items = Service(), ["a", {"v": 1, "id": "x", "gone": True}, None, [1.5, "é\n\ud800"], "a", 6]
    queue = MemoryQueue("new/queue", service)
    assert (len(queue), queue.flush(), queue.put(items[0])) == (0, 0, True)
    service.room = 0
    assert [queue.put(item) for item in items[1:5]] == [False] * 4 and len(caplog.records) == 1
    queue, service.room = MemoryQueue(world.project / "new/queue", service), 3
    assert (len(queue), queue.flush(), len(queue)) == (4, 2, 2)
    service.room = 9
    assert (queue.put(items[5]), len(queue), service.got) == (True, 0, items)


def test_what_cannot_be_kept_is_refused_before_it_is_sent(world):
    queue, deep = MemoryQueue("queue", service := Service()), []
    for _ in range(2000):
        deep = [deep]
    for item, error in ((object(), TypeError), (deep, LimitError)):
        with pytest.raises(error):
            queue.put(item)
    assert (len(queue), service.got) == (0, [])


def test_a_send_that_would_have_to_be_awaited_loses_nothing(world):
    async def send(item):
        pass

    with pytest.raises(TypeError, match="awaited"):
        MemoryQueue("queue", send)
    queue = MemoryQueue("queue", lambda item: send(item))
    assert (queue.put(1), len(queue)) == (False, 1)


def test_without_a_disk_it_sends_or_says_that_it_could_not(world):
    write(world.project / "file", "")
    queue = MemoryQueue("file/queue", service := Service())
    assert queue.put(1) and service.got == [1]
    service.room = 0
    with pytest.raises(OSError):
        queue.put(2)


def test_send_may_use_the_queue_and_spoil_its_item(world):
    got = []

    def send(item):
        got.append(item.pop("n"))
        if len(got) == 1:
            queue.put({"n": 2}), queue.flush()
            raise ConnectionError

    queue = MemoryQueue("queue", send)
    assert (queue.put({"n": 1}), queue.flush(), got) == (False, 2, [1, 1, 2])


def test_threads_deliver_each_item_once_and_leave_none_behind(world):
    service = Service()
    queues = [MemoryQueue("queue", service)] * 3 + [MemoryQueue("queue", service)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda who: [queues[who].put([who, n]) for n in range(40)], range(4)))
    assert [[n for one, n in service.got if one == who] for who in range(4)] == [list(range(40))] * 4


def test_processes_that_are_killed_lose_nothing_that_was_acknowledged(world):
    script = """
import fallbacks, itertools, os, random, sys
random.seed(sys.argv[1])
def send(item):
    if random.random() < 0.3:
        raise ConnectionError
    with open("got", "a") as file:
        file.write(item + "\\n")
queue = fallbacks.MemoryQueue("queue", send)
for n in itertools.count():
    queue.put(f"{sys.argv[1]}:{n}")
    os.write(1, f"{sys.argv[1]}:{n}\\n".encode())
"""
    chance, acknowledged, kills = random.Random(1), [], 0
    for turn in range(4):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        writers = [world.start([sys.executable, "-c", script, f"{turn}{who}"], **options) for who in "abc"]
        for writer in writers:
            acknowledged += [writer.stdout.readline().strip() for _ in range(chance.randint(1, 20))]
        for writer in writers:
            writer.kill()
        for writer in writers:
            acknowledged, kills = acknowledged + writer.stdout.read().split(), kills + 1
    got = (world.project / "got").read_text().split()
    MemoryQueue("queue", got.append).flush()
    assert set(acknowledged) <= set(got) and len(got) - len(set(got)) <= kills
    for writer in {item[:2] for item in got}:
        numbers = [int(item[3:]) for item in dict.fromkeys(got) if item[:2] == writer]
        assert numbers == list(range(len(numbers)))
