"""A character that only looks like a space is mended where the syntax needs one, and is text anywhere else."""

import pytest

from fallbacks import parse, salvage

# Each ~ is a place for a look-alike. The no-break spaces that are written out are text.
YAML = (
    "name:~Shop\xa0Two\n"
    "steps:\n"
    "~~-~id:~1\n"
    "~~~~tags:~[a,~'b,\xa0c']\n"
    '~~~~"on"~:~"x"~# a\xa0note\n'
    "~\n"
    "  - Note:\xa0a sentence\n"
    "  - run:~make~# a remark\n"
    "~~~~~~# Deeper\n"
    "notes:~|\n"
    "~~key:\xa0text\n"
    "~~\xa0indented\n"
    "~~-\xa0no item\n"
    "env:~\n"
    "~~A\xa0B:~1\n"
    "last:~true\n"
)
TOML = '[a]~\nx~=~"b\xa0c"~# a\xa0note\n~y = [1,~\'\xa0\']\nz = """\n\xa0= 1"""\n'


@pytest.mark.parametrize("space", ["\xa0", "\u2002", "\u2009", "\u202f"])
@pytest.mark.parametrize(("format", "text"), [("yaml", YAML), ("yaml", YAML.replace("\n", "\r\n")), ("toml", TOML)])
def test_text_from_a_web_page(format, text, space):
    result = salvage(text.replace("~", space).encode(), format)
    assert (result.text, result.complete) == (text.replace("~", " "), True)


@pytest.mark.parametrize("space", ["\xa0", "\u3000", "\u200b"])
def test_one_after_the_first_colon_of_a_state_file(space):
    text = "project: shop\n" + "".join(f"story{n}:\n  status: done\n  points: {n}\n" for n in range(10))
    result = salvage(text.replace(" ", space, 1).encode(), "yaml")
    assert (result.text, result.complete) == (text, True)


def test_a_wide_space_indents_as_its_neighbours_show():
    assert salvage("a:\n  b: 1\n\u3000c: 2\n  d: 3\n".encode(), "yaml").text == "a:\n  b: 1\n  c: 2\n  d: 3\n"


def test_front_matter_is_mended_and_its_body_is_not():
    result = salvage("---\nname:\xa0a\ndescription: b\n---\nNote:\xa0c\n".encode(), "front-matter")
    assert (result.text, result.complete) == ("---\nname: a\ndescription: b\n---\nNote:\xa0c\n", True)


def test_beside_other_damage_only_that_is_lost():
    result = salvage('a:\xa01\nb:\n\xa0\xa0c: 2\nd: "cut'.encode(), "yaml")
    assert parse(result.data, "yaml") == {"a": 1, "b": {"c": 2}} and result.lost == ("d (line 4: cut off)",)
