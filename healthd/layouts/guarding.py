"""What the coding agents' layouts have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fallbacks.formats import Format
from healthd.layouts.survey import Survey
from healthd.layouts.validators import MAPPING
from healthd.model import BlankTemplate, Role, Traits, Validator

_CREDENTIALS = Traits(secret=True)
_PLAIN = Traits()
INSTRUCTIONS = Traits(blank_template=BlankTemplate())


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
        survey.guard(path, Role.RESOURCE, Format.TEXT, traits=INSTRUCTIONS)
    return found


def guard_each(survey: Survey, folder: Path, pattern: str, role: Role, format: Format, traits: Traits = _PLAIN) -> None:
    for path in survey.files(folder, pattern) if survey.has(folder) else ():
        if path.stem.upper() != "README" and not path.name.startswith("_"):
            survey.guard(path, role, format, traits=traits)


def guard_skills(survey: Survey, folder: Path, traits: Traits) -> None:
    for path in survey.files(folder, "*/SKILL.md") if survey.has(folder) else ():
        survey.guard(path, Role.TASK, Format.FRONT_MATTER, names=(path.parent.name,), traits=traits)
