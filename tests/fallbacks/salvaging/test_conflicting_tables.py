"""TOML that gives one name two meanings. Whatever is done about it, no key gets another path."""

import random
import re
import tomllib

import pytest

from fallbacks import salvage
from tests.support.world import write

OTHER = '\n[s.two]\ncommand = "b"\n\n'
ENV = '[s.one.env]\nTOKEN = "t"\n'
JOINS = [
    ('[s.one]\n# Mine\nenv = { A = "1" } # why\n' + OTHER + ENV, {"A": "1", "TOKEN": "t"}),
    ('[s.one]\nenv.A = "1"\n' + OTHER + ENV, {"A": "1", "TOKEN": "t"}),
    (ENV + OTHER + '[s]\none = { env = { "A.b" = ["1"] } }', {"TOKEN": "t", "A.b": ["1"]}),
    ("[s.one]\nenv = {}\n" + OTHER + ENV, {"TOKEN": "t"}),
    ('[s.one]\nenv = { TOKEN = "t" }\nenv.A = "1"\n' + OTHER, {"TOKEN": "t", "A": "1"}),
    (ENV + OTHER + '[s.one.env] # Again\nA = "1"\n', {"TOKEN": "t", "A": "1"}),
]
CONFLICTS = [
    ('[s.one]\nenv = "1"\n' + OTHER + ENV, "s.one.env (line 2: line 7 makes it a table"),
    ('[s.one]\nenv = { TOKEN = "u" }\n' + OTHER + ENV, "s.one.env.TOKEN (line 2: repeated at line 8"),
    ("[[s.one.env]]\nA = 1\n" + OTHER + ENV, "s.one.env (line 7: line 1 makes it an array of tables"),
    (ENV + OTHER + "[[s.one]]\nA = 1\n", "s.one.env (line 1: line 7 makes it an array of tables"),
    ("[s]\none = [{ A = 1 }]\n" + OTHER + "[[s.one]]\nB = 2\n", "s.one (line 2: line 7 makes it an array of tables"),
]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "env"), JOINS)
def test_two_ways_to_write_one_table_are_joined(text, env, newline):
    result = salvage(text.replace("\n", newline).encode(), "toml")
    assert tomllib.loads(result.text) == {"s": {"one": {"env": env}, "two": {"command": "b"}}}
    assert sorted(re.findall(r"# \w+", result.text)) == sorted(re.findall(r"# \w+", text))
    assert not result.lost and "\n" not in result.text.replace(newline, "")


@pytest.mark.parametrize(("text", "lost"), CONFLICTS)
def test_what_cannot_be_joined_is_named_and_moves_nowhere(text, lost):
    result = salvage(text.encode(), "toml")
    assert tomllib.loads(result.text)["s"]["two"] == {"command": "b"}
    assert result.ambiguous and [one[: len(lost)] for one in result.lost] == [lost]


def test_a_token_stays_with_its_server(world):
    text = JOINS[0][0].replace("[s.", "[mcp_servers.")
    config = write(world.home / ".codex/config.toml", text)
    world.run("recover", "--yes")
    expected = {"one": {"env": {"A": "1", "TOKEN": "t"}}, "two": {"command": "b"}}
    assert tomllib.loads(config.read_text()) == {"mcp_servers": expected}


def paths(value, path=()):
    if isinstance(value, int):
        return {value: path}
    pairs = (
        [((*path, key), one) for key, one in value.items()] if type(value) is dict else [(path, one) for one in value]
    )
    return {number: found for inner, one in pairs for number, found in paths(one, inner).items()}


def test_any_row_of_statements():
    for seed in range(400):
        rng, lines, table, meant = random.Random(seed), [], (), {}
        for number in range(rng.randint(2, 9)):
            name = tuple(rng.choices("ab", k=rng.randint(1, 2)))
            if rng.random() < 0.4:
                table, brackets = name, rng.choice([1, 1, 2])
                lines.append("[" * brackets + ".".join(name) + "]" * brackets)
            else:
                inner = rng.choice(["", "", "a", "c"])
                meant[number] = (*table, *name, *inner)
                lines.append(f"{'.'.join(name)} = " + (f"{{ {inner} = {number} }}" if inner else str(number)))
        result = salvage("\n".join(lines).encode(), "toml")
        kept = paths(tomllib.loads(result.text))
        assert kept.items() <= meant.items(), lines
        named = tuple(re.sub(r"\[\d+\]", "", one).partition(" ")[0] for one in result.lost)
        assert all(".".join(meant[number]).startswith(named) for number in meant.keys() - kept.keys()), lines
