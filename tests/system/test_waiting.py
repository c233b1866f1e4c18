from healthd.system.waiting import backoff, wait_until


def test_the_pause_doubles_up_to_its_limit():
    assert [backoff(failures, 0.25, 5) for failures in (0, 1, 2, 3, 5, 6, 10**6)] == [0.25, 0.25, 0.5, 1, 4, 5, 5]


def test_a_condition_is_asked_once_even_with_no_time_left():
    answers = iter([False, False, True])
    assert (wait_until(lambda: True, -1), wait_until(lambda: False, 0)) == (True, False)
    assert wait_until(lambda: next(answers), 60, every=0)
