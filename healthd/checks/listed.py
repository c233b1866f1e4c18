"""What the `[[files]]` of the settings lean on is there, and of use."""

import os
from collections.abc import Iterator
from pathlib import Path

from healthd.checks import Check
from healthd.layouts.declarations import Listed
from healthd.model import Damage, Finding, Resource, Role
from healthd.model.codes.files import FILE_CODES
from healthd.model.codes.guard import SETTINGS_UNUSABLE
from healthd.probes.files import exists
from healthd.workspace.scope import Scope


@Check("listed", "workspace", applies=lambda scope: bool(scope.inventory.declared(Listed)), after_change=True)
def check_listed(scope: Scope) -> Iterator[Finding]:
    """The folders, templates and schemas that `[[files]]` name can be used."""
    for entry in scope.inventory.declared(Listed):
        area = FILE_CODES[entry.role, Damage.MISSING].check
        resources = [one for path in entry.paths if (one := scope.inventory.resources.get(str(path)))]
        if entry.folder and not entry.paths and entry.role is not Role.STATE and (why := _absent(scope, entry.folder)):
            message = f"The settings require the files in {scope.show(entry.folder)}, but that folder {why}."
            yield Finding(SETTINGS_UNUSABLE, message, entry.folder, area=area, impact="Nothing there is guarded.")
        if entry.schema_file and (why := _of_schema(scope, entry, entry.schema_file, resources)):
            message = f"The schema for {entry.name}, {scope.show(entry.schema_file)}, {why}."
            impact = f"{entry.name} is checked for its syntax alone."
            yield Finding(SETTINGS_UNUSABLE, message, entry.schema_file, area=area, impact=impact)
        if entry.template and (why := _of_template(scope, entry.template, resources)):
            message = f"The template for {entry.name}, {scope.show(entry.template)}, {why}."
            impact = f"If every copy of {entry.name} is lost, it cannot stand in."
            yield Finding(SETTINGS_UNUSABLE, message, entry.template, impact=impact)


def _absent(scope: Scope, path: Path) -> str:
    if not scope.holds(real := os.path.realpath(path)):
        return "lies outside the workspace"
    if not scope.may_copy(real):
        return "is named like a file of credentials"
    return "" if exists(real) else "is not there"


def _of_schema(scope: Scope, entry: Listed, path: Path, resources: list[Resource]) -> str:
    if entry.schema is None:
        return _absent(scope, path) or "does not parse"
    if resources and not any(one.rules for one in resources):
        return "has nothing to judge in a file of that kind. Set `format`, if it has keys and values"
    return entry.schema.problem()


def _of_template(scope: Scope, path: Path, resources: list[Resource]) -> str:
    from healthd.chains.stand_ins import from_template

    if why := _absent(scope, path):
        return why
    whys = []
    for resource in {one.format: one for one in resources}.values():
        try:
            from_template(scope, resource)
        except ValueError as error:
            whys.append(str(error))
        else:
            return ""
    return next(iter(whys), "")
