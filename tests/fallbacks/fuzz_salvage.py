"""Fuzz the readers and the merge: `python tests/fallbacks/fuzz_salvage.py -max_total_time=60`, with atheris installed.

The first byte picks the format, and whether there is history. Keep each finding as a test in tests/fallbacks.
"""

import sys

import atheris

with atheris.instrument_imports(include=["fallbacks"]):
    import fallbacks.salvaging.engine
    import fallbacks.salvaging.yaml_documents
    import fallbacks.salvaging.yaml_mends
    from fallbacks import Format, LimitError, parse, salvage

_JSON = b'{\n  "a": {\n    "b": [1, "x"],\n    "c": null\n  },\n  "d": [{"e": 1}, {"e": 2}]\n}\n'
_YAML = b"a: &x\n  b: [1, x]\n  c: |\n    t\nd:\n- e: 1\n  f: *x\n- e: 2\n"
GOOD = {
    Format.JSON: _JSON,
    Format.JSONC: b"// c\n" + _JSON,
    Format.JSON5: b"{a: 'x', b: [0x1, .5,], /* c */ d: {e: 1}}",
    Format.JSONL: b'{"a": 1}\n{"a": {"b": 2}}\n',
    Format.YAML: _YAML,
    Format.TOML: b'a = 1\n\n[b]\nc = [1, 2]\nd = """\nx\n"""\n\n[[e]]\nf = {g = 1}\n\n[e.h]\ni = "j"\n',
    Format.FRONT_MATTER: b"---\n" + _YAML + b"---\nText\n",
    Format.FENCED_YAML: b"# S\n```yaml\n" + _YAML + b"```\nText\n",
    Format.CSV: b"a,b\n1,2\n",
    Format.TEXT: b"one\ntwo\n",
}


def check(data):
    """The next two bytes pick a span of the good document, and the rest takes its place."""
    if len(data) < 3:
        return
    format, good = list(GOOD.items())[data[0] % len(GOOD)]
    start = data[1] % len(good)
    damaged = good[:start] + data[3:] + good[start + data[2] :]
    try:
        result = (fallbacks.merge_cut if data[0] > 220 else salvage)(damaged, format, good if data[0] > 127 else None)
    except LimitError:
        return
    parse(result.data, format)
    assert salvage(result.data, format).data == result.data


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
