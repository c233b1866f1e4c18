"""The `[[files]]` of a settings file."""

import itertools
import os

from fallbacks.formats import Format, format_for, parses
from healthd.layouts import Layout
from healthd.layouts.survey import Survey, join
from healthd.model import Role
from healthd.probes.globs import is_pattern
from healthd.settings import FILE_NAME


def _survey(survey: Survey, *, in_home: bool = False) -> None:
    named_by = None if in_home else survey.root / FILE_NAME
    if named_by and (survey.settings.files or survey.remembers(named_by)):
        # Losing it would end the guard of all that it lists. The loader takes more encodings than TOML does.
        loads = parses(survey.text(named_by).encode(), Format.TOML)
        survey.guard_if_present(named_by, Role.RESOURCE, Format.TEXT if loads else Format.TOML)
    # Literal paths first: a pattern that also matches one must not make it optional.
    for entry in sorted(survey.settings.files, key=lambda entry: is_pattern(entry.path)):
        whole = join(survey.root, os.path.expanduser(entry.path) if in_home else entry.path)
        if not is_pattern(entry.path) or survey.has(whole):
            paths, required = [whole], True
        else:
            own = len(survey.root.parts) if whole.is_relative_to(survey.root) else 1
            fixed = own + len(list(itertools.takewhile(lambda part: not is_pattern(part), whole.parts[own:-1])))
            folder = whole.parents[len(whole.parts) - fixed - 1]
            paths, required = survey.files(folder, "/".join(whole.parts[fixed:])), False
        for path in paths:
            format = entry.format or _format(entry.role, path.name)
            survey.guard(path, entry.role, format, required=required, named_by=named_by if required else None)


def _format(role: Role, name: str) -> Format:
    return Format.FENCED_YAML if role is Role.STATE and name.lower().endswith(".md") else format_for(name)


LAYOUT = Layout("custom", _survey, lambda survey: _survey(survey, in_home=True), (FILE_NAME,), precedence=10)
