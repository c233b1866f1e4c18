"""The `[[files]]` of a settings file."""

import functools
import itertools
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fallbacks.configs import why_no_config
from fallbacks.files import is_passing, without_bom
from fallbacks.formats import Format, format_for, parse, parse_state, parses
from healthd.layouts import Layout
from healthd.layouts.declarations import Listed
from healthd.layouts.survey import Survey, join
from healthd.model import Role, Traits, Validator
from healthd.probes.files import is_credentials, is_folder, is_inside
from healthd.probes.globs import is_pattern
from healthd.settings import FILE_NAME

if TYPE_CHECKING:
    from healthd.settings.tables import GuardedFiles

_LISTED = Traits(is_listed=True)
_NOT_MERE_TEXT = Validator(lambda content: why_no_config(content.value) or "")
_UNSTRUCTURED = (Format.TEXT, Format.BINARY)
_SCHEMA_FORMATS = (Format.YAML, Format.TOML, Format.JSONC, Format.JSON5)


class _Entries:
    def __init__(self, survey: Survey, *, in_home: bool = False) -> None:
        self._survey = survey
        self._in_home = in_home
        self._named_by = None if in_home else survey.root / FILE_NAME

    def declare(self) -> None:
        survey, settings_file = self._survey, self._named_by
        if settings_file and (survey.settings.files or survey.settings.services or survey.remembers(settings_file)):
            # Losing it would end the guard of all that it lists. The loader takes more encodings than TOML does.
            loads = parses(survey.text(settings_file).encode(), Format.TOML)
            survey.guard_if_present(settings_file, Role.RESOURCE, Format.TEXT if loads else Format.TOML)
        # The first declaration of a path stands, so what is named alone comes before a folder or pattern that holds it.
        for entry in filter(self._is_single, survey.settings.files):
            self._guard(entry, [self._path(entry.path)], _LISTED, required=entry.required is not False)
        for name in (name for entry in survey.settings.files for name in (entry.template, entry.schema_file) if name):
            if self._may_read(path := self._path(name)):
                traits = replace(_LISTED, reader=functools.partial(_read_leniently, format_for(path.name)))
                survey.guard_if_present(path, Role.RESOURCE, required=True, named_by=settings_file, traits=traits)
        for entry in itertools.filterfalse(self._is_single, survey.settings.files):
            self._guard(entry, self._matches(entry), replace(_LISTED, is_a_match=True), required=bool(entry.required))

    def _is_single(self, entry: "GuardedFiles") -> bool:
        return not self._is_pattern(entry) and not self._is_folder(entry)

    def _is_pattern(self, entry: "GuardedFiles") -> bool:
        return is_pattern(entry.path) and not self._survey.has(self._path(entry.path))

    def _is_folder(self, entry: "GuardedFiles") -> bool:
        """One that lies where a guarded file was, or is named like a file, is damage to that file."""
        survey, path = self._survey, self._path(entry.path)
        if entry.path.endswith(("/", "\\")):
            return True
        if format_for(path.name) is not Format.BINARY or survey.remembers(path):
            return False
        return survey.has(path) and (is_folder(path) or not survey.exists(path))

    def _matches(self, entry: "GuardedFiles") -> list[Path]:
        survey, whole = self._survey, self._path(entry.path)
        if not self._is_pattern(entry):
            # A cloned link to a folder elsewhere must not make healthd walk the disk.
            found = (
                survey.files(whole, "**") if self._in_home or is_inside(os.path.realpath(whole), survey.root) else []
            )
            return [path for path in found if not is_passing(path.name)]
        whole = whole / "**" if entry.path.endswith(("/", "\\")) else whole
        own = len(survey.root.parts) if whole.is_relative_to(survey.root) else 1
        fixed = own + len(list(itertools.takewhile(lambda part: not is_pattern(part), whole.parts[own:-1])))
        found = survey.files(whole.parents[len(whole.parts) - fixed - 1], "/".join(whole.parts[fixed:]))
        return [path for path in found if not (entry.required and is_passing(path.name))]

    def _guard(self, entry: "GuardedFiles", paths: list[Path], traits: Traits, *, required: bool) -> None:
        survey = self._survey
        schema = None
        if entry.schema_file:
            from healthd.layouts._json_schema import Schema

            schema = Schema.read(self._path(entry.schema_file), self._document)
            traits = replace(traits, validators=(schema.validator,) if schema else ())
        if entry.template and self._may_read(self._path(entry.template)):
            traits = replace(traits, template=self._path(entry.template))
        named_by = self._named_by if required else None
        traits_of = functools.cache(functools.partial(_traits_of, traits, entry.role))
        for path in paths:
            format = entry.format or _format(entry.role, path.name)
            survey.guard(path, entry.role, format, required=required, named_by=named_by, traits=traits_of(format))
        template, schema_file = (self._path(name) if name else None for name in (entry.template, entry.schema_file))
        folder = self._path(entry.path) if required and not self._is_pattern(entry) and self._is_folder(entry) else None
        if template or schema_file or folder:
            survey.declare(Listed(entry.path, entry.role, tuple(paths), folder, template, schema_file, schema))

    def _path(self, name: str) -> Path:
        return join(self._survey.root, os.path.expanduser(name) if self._in_home else name)

    def _may_read(self, path: Path) -> bool:
        """A cloned repository must not have one of the user's files read out to it."""
        real = os.path.realpath(path)
        return (self._in_home or is_inside(real, self._survey.root)) and not is_credentials(os.path.basename(real))

    def _document(self, path: Path) -> Any:
        format = format_for(path.name)
        if not self._may_read(path):
            return None
        return self._survey.document(path, format if format in _SCHEMA_FORMATS else Format.JSON)


def _traits_of(traits: Traits, role: Role, format: Format) -> Traits:
    if format in _UNSTRUCTURED:
        # A schema says nothing of a README that lies among the files.
        return replace(traits, validators=())
    if role is Role.CONFIG and format is Format.YAML:
        return replace(traits, validators=(_NOT_MERE_TEXT, *traits.validators))
    if role is Role.STATE and format is Format.JSON:
        return replace(traits, reader=functools.partial(parse_state, format=format))
    return traits


def _read_leniently(format: Format, data: bytes) -> Any:
    """healthd is the reader of a template or a schema, and takes any byte order mark."""
    return parse(without_bom(data), format)


def _format(role: Role, name: str) -> Format:
    return Format.FENCED_YAML if role is Role.STATE and name.lower().endswith(".md") else format_for(name)


LAYOUT = Layout(
    "custom",
    lambda survey: _Entries(survey).declare(),
    lambda survey: _Entries(survey, in_home=True).declare(),
    (FILE_NAME,),
    precedence=10,
)
