import time

import pytest

from healthd.documents import json_in, time_in


@pytest.mark.parametrize("data", [b"", b"{", b"\xff", b"[" * 100_000], ids=["empty", "cut", "binary", "deep"])
def test_what_is_no_json_reads_as_the_stated_value(data):
    assert json_in(data) is None
    assert json_in(data, otherwise={}) == {}


def test_null_is_json():
    assert json_in("null", otherwise={}) is None


def test_a_time_without_a_zone_is_utc_unless_the_local_zone_is_asked_for():
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "EST5")
            time.tzset()
            assert time_in("1970-01-02") == 86400
            assert time_in("1970-01-02", zone=None) == 86400 + 5 * 3600
            assert time_in("1970-01-02T01:00+01:00", zone=None) == 86400
            assert time_in("yesterday") is None
    finally:
        time.tzset()
