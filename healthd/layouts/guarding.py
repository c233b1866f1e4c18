"""What the coding agents' layouts have in common."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.layouts.declarations import PreciousFolder
from healthd.layouts.keeping import KEPT, TIDIED, Keep, Kind
from healthd.layouts.survey import Survey
from healthd.layouts.validators import MAPPING
from healthd.model import BlankTemplate, Role, Traits, Validator

_CREDENTIALS = Traits(secret=True)
_PLAIN = Traits()
INSTRUCTIONS = Traits(blank_template=BlankTemplate())
IDENTITY = Traits(blank_template=BlankTemplate(), is_identity=True)
# An agent rewrites and shortens its notes as it sees fit. Only the index is watched for wipes.
NOTE = Kind(Role.RESOURCE, Format.TEXT, Traits(shrinks=True, is_identity=True))


def memory(inside: Mapping[str, Keep | None]) -> Keep:
    return Keep(inside={"MEMORY.md": Keep(Kind(Role.RESOURCE, Format.TEXT, IDENTITY)), **inside}, prose=NOTE)


_MEMORY = memory({})


def config_traits(key_sections: Sequence[str], validators: tuple[Validator, ...] = (MAPPING,), **others: Any) -> Traits:
    """`key_sections` are dotted names, and `others` are further fields of Traits."""
    return Traits(validators, key_sections=tuple(tuple(name.split(".")) for name in key_sections), **others)


def guard_config(survey: Survey, path: Path, format: Format, traits: Traits) -> bool:
    """Returns whether there is such a file, or was."""
    survey.guard_if_present(path, Role.CONFIG, format, traits=traits)
    return survey.has(path)


def guard_credentials(survey: Survey, folder: Path, *names: str) -> None:
    for name in names:
        format = Format.JSON if name.endswith(".json") else Format.TEXT
        survey.guard_if_present(folder / name, Role.RESOURCE, format, traits=_CREDENTIALS)


def guard_instructions(survey: Survey, folder: Path, *names: str) -> list[Path]:
    """Returns those that there are, or were."""
    found = [folder / name for name in names if survey.has(folder / name)]
    for path in found:
        survey.guard(path, Role.RESOURCE, Format.TEXT, traits=IDENTITY if survey.is_at_home else INSTRUCTIONS)
    return found


def guard_each(survey: Survey, folder: Path, pattern: str, role: Role, format: Format, traits: Traits = _PLAIN) -> None:
    """Agents do not load a README or `_name`, so those are left to be kept with their folder."""
    for path in survey.files(folder, pattern) if survey.has(folder) else ():
        if path.stem.upper() != "README" and not path.name.startswith("_"):
            survey.guard(path, role, format, traits=traits)


def guard_skills(survey: Survey, folder: Path, traits: Traits, agent: str = "Its agent") -> None:
    """All their files. `traits` are those of a `SKILL.md` one folder down, where every agent finds it."""
    if survey.has(folder):
        survey.keep(folder, _skills(agent, traits))


@functools.cache
def _skills(agent: str, traits: Traits) -> Keep:
    judged = Keep(Kind(Role.TASK, Format.FRONT_MATTER, traits), skills_of=agent)
    skill = Keep(inside={"SKILL.md": judged}, skills_of=agent)
    # An agent unpacks the skills that it ships into `.system`, whenever that is missing.
    return Keep(KEPT, {".system": None, ".*": Keep(TIDIED), "*": skill}, skills_of=agent)


def guard_memory(survey: Survey, folder: Path | str, agent: str, rule: Keep = _MEMORY) -> None:
    survey.keep(folder, rule)
    survey.declare(PreciousFolder(Path(folder), f"{agent}'s memory", f"{agent} has forgotten all that it noted there."))


def guard_own_folder(survey: Survey, folder: Path, agent: str, rule: Keep) -> None:
    """With no `agent`, it is one that several share."""
    survey.keep(folder, rule)
    impact = f"{agent or 'Each agent'} will start without the instructions, skills and settings that it had there."
    survey.declare(PreciousFolder(folder, f"{agent}'s folder" if agent else "The agents' shared folder", impact))
