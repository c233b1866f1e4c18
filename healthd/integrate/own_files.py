"""Files that are wholly healthd's. Each ends in a checksum, by which any healthd knows whether it was edited."""

import json
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from string import Template

from fallbacks.stand_ins import template
from healthd.layouts.integration import Commands, OwnFile

ACTIONS = ("diagnose", "recover", "fallback")
_SEALED = re.compile(rb"(.*)\n(?:<!--|#|//) From `healthd integrate`, ([0-9a-f]{8})[^\n]*\n?", re.DOTALL)


def action_text(name: str, program: str = "healthd") -> tuple[str, str]:
    """What the action is for, and the steps that an agent follows."""
    summary, _, steps = template(f"commands/{name}.md").partition("\n\n")
    return summary, Template(steps).substitute(program=program).strip()


def files_of(part: Commands | OwnFile, program: str) -> Iterator[tuple[Path, bytes]]:
    if isinstance(part, OwnFile):
        yield part.path, _sealed(part.path, part.text)
        return
    for name in ACTIONS:
        summary, steps = action_text(name, program)
        escaped = json.dumps(steps, ensure_ascii=False)[1:-1]
        escaped = re.sub(r"\\.", lambda found: "\n" if found[0] == "\\n" else found[0], escaped)
        values = {"name": name, "summary": json.dumps(summary), "steps": steps, "escaped_steps": escaped}
        path = part.folder / part.pattern.format(name=name)
        yield path, _sealed(path, Template(part.form).substitute(values))


def is_as_written(data: bytes) -> bool:
    """Git may have changed its line ends."""
    found = _SEALED.fullmatch(data.replace(b"\r\n", b"\n"))
    return found is not None and int(found[2], 16) == zlib.crc32(found[1])


def _sealed(path: Path, text: str) -> bytes:
    body = text.encode()
    seal = f"From `healthd integrate`, {zlib.crc32(body):08x}. Once edited, this file is yours."
    comment = {".md": f"<!-- {seal} -->", ".js": f"// {seal}"}.get(path.suffix, f"# {seal}")
    return body + f"\n{comment}\n".encode()
