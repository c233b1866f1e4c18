"""Model-written configs for four agents, each labelled by running the real agent (`config_labels`).

Each is a few ordinary sections and one point of its own: a mistake, or something awkward that is valid. No two share
that point, so the mistakes in `held_out.jsonl` are not in `training.jsonl`. Tune nothing on the held-out part.
"""

import hashlib
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from tests.support.world import write

FOLDER = Path(__file__).with_name("config_examples")
PARTS = ("training", "held_out")
BAD = ("refused", "dropped", "partly")
"""The agent does not start; it ignores the whole file; it ignores an entry or a key, or warns of it."""
GOOD = ("accepted", "retired")
"""`retired` has an old key that the agent merely ignores."""
_SEED, _TRAINING_SHARE = "configs", 0.4


class Example(NamedTuple):
    id: str
    agent: str
    files: dict
    """Text by path: `~/` is the home, and any other is in the project. @HOME@ and @PROJECT@ stand for those folders."""
    file: str
    """The one under test."""
    key: str = ""
    """The key at fault, with dots."""
    mistake: str = ""
    """Its kind, as the writer meant it."""
    sign: str = ""
    """Text that a turn shows only if the file took effect, where the agent may pass over a fault in silence."""
    label: str = ""
    evidence: str = ""
    """What the agent said or did."""

    @property
    def is_bad(self):
        return self.label in BAD

    def path(self, world, name=None):
        name = name or self.file
        return world.home / name[2:] if name.startswith("~/") else world.project / name

    def lay_out(self, world):
        """Replaces all that the world's home, project and state hold."""
        for folder in (world.home, world.project, world.state):
            for entry in list(folder.glob("*")):
                shutil.rmtree(entry) if entry.is_dir() and not entry.is_symlink() else entry.unlink()
        world.git("init", "-q", "--template=")
        for name, text in self.files.items():
            filled = text.replace("@HOME@", str(world.home)).replace("@PROJECT@", str(world.project))
            write(self.path(world, name), filled).chmod(0o700 if text.startswith("#!") else 0o600)


def load(path):
    return [Example(**json.loads(line)) for line in Path(path).read_bytes().splitlines()]


def load_part(part):
    return load(FOLDER / f"{part}.jsonl")


def save(path, examples):
    records = ({name: value for name, value in one._asdict().items() if value} for one in examples)
    write(Path(path), "".join(json.dumps(one, ensure_ascii=False, separators=(",", ":")) + "\n" for one in records))


def split(examples):
    """The examples of each part. Each agent's, with a mistake and without, are divided in the order of a hash."""
    parts = {part: [] for part in PARTS}
    for stratum in sorted({(one.agent, bool(one.mistake)) for one in examples}):
        alike = [one for one in examples if (one.agent, bool(one.mistake)) == stratum]
        alike.sort(key=lambda one: hashlib.sha256(f"{_SEED} {one.id}".encode()).digest())
        count = round(_TRAINING_SHARE * len(alike))
        parts["training"] += alike[:count]
        parts["held_out"] += alike[count:]
    return parts
