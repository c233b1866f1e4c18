"""Configs with made-up secrets that no shape gives away, and every single slip of them."""

import json
import random
import re
import string

import yaml

HARMLESS = ("mcpServers", "permissions", "Bash(npm run test:*)", "claude-opus-4", "Reads the shop's orders", "npx")
_PIECE = 6


class Secrets(list):
    def __init__(self, seed):
        super().__init__()
        self.random = random.Random(seed)

    def _drawn(self, letters, length):
        return "".join(self.random.choices(letters, k=length))

    def word(self):
        """One that a shell or a URL takes without quotes."""
        lower = string.ascii_lowercase
        shapes = [
            self._drawn(lower, 9),
            self._drawn(lower, 14),
            self._drawn(string.ascii_uppercase, 10),
            self._drawn(string.digits, 10),
            self._drawn("0123456789abcdef", 16),
            self._drawn(lower, 7).title() + self._drawn(string.digits, 2),
            "-".join(self._drawn(lower, 6) for _ in range(3)),
            self._drawn(string.ascii_letters, 6) + "_" + self._drawn(string.ascii_letters + string.digits, 6),
        ]
        self.append(self.random.choice(shapes))
        return self[-1]

    def positional(self):
        """A short lower-case word in a subcommand's place cannot be told from one."""
        while re.fullmatch("[a-z]{1,10}", self.word()):
            self.pop()
        return self[-1]

    def any(self):
        """One with punctuation or spaces, half of the time."""
        if self.random.random() < 0.5:
            return self.word()
        marks = self.random.choices([*"{}[],:=#/'\"\\@&+ ", ", ", ": ", " #"], k=2)
        self.append("".join(self._drawn(string.ascii_lowercase, 7) + mark for mark in [*marks, ""]))
        return self[-1]

    def shown_in(self, text):
        """Each secret of which six characters in a row can be read."""
        pieces = ((one, one[at : at + _PIECE]) for one in self for at in range(len(one) - _PIECE + 1))
        return sorted({one for one, piece in pieces if piece in text})


def servers(new):
    return {
        "mcpServers": {
            "shop": {
                "command": "npx",
                "args": ["-y", "@acme/shop", "--as", new.word(), new.any(), f"-p{new.word()}"],
                "env": {"DB": new.any(), "login": new.any()},
                "description": "Reads the shop's orders",
            },
            "docs": {
                "url": f"https://me:{new.word()}@example.com/mcp?t={new.word()}",
                "headers": {"X-Team": new.any(), "tenant": new.any()},
            },
            "local": {"command": ["serve", "-k", new.word(), new.positional()], "environment": {"a": new.any()}},
        }
    }


def settings(new):
    hook = {"type": "command", "command": f"A={new.word()} ./tell.sh --to {new.word()} -H 'X-Id: {new.word()}'"}
    rules = [f"mysql -p{new.word()}", f"sshpass -p {new.word()} ssh:*", f"docker login -u me -p {new.word()}"]
    return {
        "model": "claude-opus-4",
        "password": new.any(),
        "permissions": {"allow": ["Bash(npm run test:*)", *(f"Bash({rule})" for rule in rules)]},
        "hooks": {"Stop": [{"hooks": [hook]}]},
        "env": {"FIRST": new.any(), "SECOND": new.any()},
    }


def _json5(value):
    text = re.sub(r'(?m)^( *)"(\w+)":', r"\1\2:", json.dumps(value, indent=2))
    return re.sub(r"""(?m)"([^"'\\\n]*)"(,?)$""", r"'\1',", text) + "\n"


def _jsonc(value):
    return "// It's mine.\n" + json.dumps(value, indent="\t").replace("{\n", '{ /* a " */\n', 2) + "\n"


def _inline(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_inline(one)}" for key, one in value.items()) + " }"
    return "[" + ", ".join(map(_inline, value)) + "]" if isinstance(value, list) else json.dumps(value)


def _toml(table, path=(), depth=9):
    tables = {key: one for key, one in table.items() if isinstance(one, dict) and len(path) < depth}
    lines = [f"{key} = {_inline(one)}\n" for key, one in table.items() if key not in tables]
    if path[-1:] == ("env",) and lines:
        lines.insert(0, 'NOTE = """\n[see]\nthis\n"""\n')
    head = f"[{'.'.join(path)}]\n" if path and lines else ""
    return head + "".join(lines) + "".join("\n" + _toml(one, (*path, key), depth) for key, one in tables.items())


WRITERS = {
    "indented.json": lambda value: json.dumps(value, indent=2) + "\n",
    "compact.json": lambda value: json.dumps(value, separators=(",", ":")),
    "comments.jsonc": _jsonc,
    "bare.json5": _json5,
    "headers.toml": _toml,
    "inline.toml": lambda value: _toml(value, depth=2),
    "block.yaml": lambda value: yaml.safe_dump(value, sort_keys=False, width=200),
    "flow.yaml": lambda value: yaml.safe_dump(value, sort_keys=False, width=200, default_flow_style=None),
}


def slips(text):
    """Each bracket, quote, comma, colon and header missing, doubled or zeroed, and a cut in each word."""
    marks = re.finditer(r"""(?<!\\)["']|[{}\[\](),:=]|(?<= )-(?= )""", text)
    headers = re.finditer(r"(?m)^(?:\[.*\]|.*[{\[:])$", text)
    for found in (*marks, *headers):
        for put in ("", found[0] + "\n" * (len(found[0]) > 1) + found[0], "\0" * len(found[0])):
            yield text[: found.start()] + put + text[found.end() :]
    for word in re.finditer(r"\w{7,}", text):
        yield text[: word.end() - 1]


def planted(seed, name):
    """Two configs in one format, each with its secrets."""
    for make in (servers, settings):
        secrets = Secrets(f"{seed} {name} {make.__name__}")
        yield WRITERS[name](make(secrets)), secrets
