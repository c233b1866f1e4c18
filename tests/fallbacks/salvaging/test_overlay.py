"""Where the text around a gap is as it was, the old bytes go back in."""

import json

import pytest

from fallbacks import parse, salvage

GOOD = {
    "json": b'{"edited": 1, "padding": "far from the damage that follows", '
    b'"hooks": [{"matcher": "Edit", "run": [{"command": "lint", "timeout": 5}]}], "account": {"id": "one"}, '
    b'"refresh_token": "secret", "last": true}',
    "toml": b'edited = 1\npadding = "far from the damage that follows"\n\n'
    b'[p."a"]\ntrust = "yes"\n\n[p."b"]\ntrust = "no"\n\n[p."c"]\ntrust = "yes"\n',
    "yaml": b"edited: 1\npadding: far from the damage that follows\nagent:\n  rules:\n    - Ship small\n"
    b"  menu:\n    - trigger: a\n      run: b\n    - trigger: c\n      run: d\n",
}


def blanked(data, part):
    return data.replace(part, bytes(len(part)))


@pytest.mark.parametrize("format", GOOD)
def test_any_run_of_nuls_is_filled_and_an_edit_elsewhere_stays(format):
    good = GOOD[format].replace(b"refresh_token", b"other")
    new = good.replace(b"1", b"234", 1)
    for start in range(50, len(new) - 1):
        end = min(len(new) - 1, start + 20)
        result = salvage(new[:start] + bytes(end - start) + new[end:], format, good)
        assert parse(result.data, format) == parse(new, format), start
        assert not result.complete


def test_a_header_that_junk_replaced_comes_back_and_is_named():
    result = salvage(GOOD["toml"].replace(b'[p."b"]', b""), "toml", GOOD["toml"])
    assert (result.data, result.from_history) == (GOOD["toml"], ("line 7",))


@pytest.mark.parametrize("part", [b'"id": "one"', b'token": "secret'])
def test_tokens_and_account_keys_are_not_laid_back(part):
    result = salvage(blanked(GOOD["json"], part), "json", GOOD["json"], never_restore=["account"])
    assert part not in result.data


def test_a_string_is_never_part_old_and_part_new():
    good = b"text: |\n  first\n" + b"".join(b"  line number %d\n" % n for n in range(9)) + b"k: 1\n"
    result = salvage(blanked(good.replace(b"first", b"newer"), b"number 6"), "yaml", good)
    assert result.data == good


def test_a_key_on_both_sides_of_a_gap_belongs_to_two_parents():
    damaged = b"r:\n  a:\n    k: 1\n    v: " + bytes(5) + b":\n    v: 3\nz: 1\n"
    result = salvage(damaged, "yaml", b"r:\n  a:\n    k: 1\n    v: 2\nz: 1\n")
    assert parse(result.data, "yaml")["r"]["a"] == {"k": 1, "v": 2}


def test_every_member_of_a_wide_document_can_come_from_history():
    old = {f"key{n}": n for n in range(40)}
    new = json.dumps({**old, "key0": -1, "key20": -2}, indent=2).encode()
    result = salvage(new[: new.index(b"key25")], "json", json.dumps(old, indent=2).encode())
    assert parse(result.data, "json") == parse(new, "json")


def test_a_table_with_a_long_name_fits_in_its_own_gap():
    good = b"[s.one]\nk = 1\n[s.one.env]\nv = 2\n[t]\nk = 1\n"
    result = salvage(blanked(good.replace(b"1", b"3"), b"one.env]\nv"), "toml", good)
    assert parse(result.data, "toml") == parse(good.replace(b"1", b"3"), "toml")


def test_an_edited_list_goes_back_under_its_hidden_key():
    good = b"a:\n  p:\n    r:\n      - x\n  menu:\n    - t: 1\n      u: 1\n    - t: 2\nz: 1\n"
    new = good.replace(b"u: 1", b"u: 5")
    assert parse(salvage(blanked(new, b"menu"), "yaml", good).data, "yaml") == parse(new, "yaml")


def test_a_cut_in_the_indentation_of_an_array_hides_all_after_it():
    good = b"k = 1\na = [\n  1,\n]\nb = 2\n"
    assert parse(salvage(b"k = 2\na = [\n  ", "toml", good).data, "toml") == {"k": 2, "a": [1], "b": 2}
