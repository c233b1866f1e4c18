import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

from healthd.daemon.turns import Turns


def test_turns_are_taken_one_at_a_time():
    turns, inside, seen = Turns(seconds=600), [], []

    def work(number):
        with turns.take():
            inside.append(number)
            threading.Event().wait(0.001)
            seen.append(len(inside))
            inside.remove(number)

    with ThreadPoolExecutor(50) as pool:
        list(pool.map(work, range(50)))
    assert seen == [1] * 50


def test_a_turn_that_hangs_is_passed_over_and_its_end_frees_no_other_turn():
    turns, entered = Turns(seconds=0.01), threading.Event()

    def third():
        with turns.take():
            entered.set()

    with ThreadPoolExecutor(1) as pool, contextlib.ExitStack() as hung:
        hung.enter_context(turns.take())
        turns._seconds = 600
        with turns.take():
            hung.close()
            pool.submit(third)
            assert not entered.wait(0.1)
        assert entered.wait(60)
