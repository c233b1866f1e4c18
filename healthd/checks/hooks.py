"""Hooks' scripts and commands parse."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from healthd.checks import Check
from healthd.checks.references import reference_findings
from healthd.layouts.declarations import Reference
from healthd.layouts.plugins import Plugins
from healthd.layouts.references import of_a_plugin
from healthd.model import Finding
from healthd.probes.files import is_within
from healthd.workspace.scope import Scope


def _code_of_hooks(scope: Scope) -> list[Reference]:
    return [one for one in scope.inventory.declared(Reference) if one.is_run or one.interpreter]


def _of_plugins(scope: Scope) -> Iterator[Reference]:
    """Only a plugin's own files are sure to be needed. It may install others when it first runs."""
    for plugin in (plugin for one in scope.inventory.declared(Plugins) for plugin in one.enabled()):
        for one in of_a_plugin(plugin, None if scope.is_home else scope.root):
            yield one if is_within(one.target, plugin.folder) else replace(one, is_sure=False)


def _applies(scope: Scope) -> bool:
    return bool(_code_of_hooks(scope)) or any(_of_plugins(scope))


@Check("hooks", "resources", applies=_applies, timeout=60, slow=True)
def check_hooks(scope: Scope) -> Iterable[Finding]:
    """Hooks' shell, Python and Node scripts parse, and their `#!` lines can work. None is run."""
    from healthd.servers.hooks import hook_findings

    of_plugins = list(_of_plugins(scope))
    absent = reference_findings(scope, [one for one in of_plugins if one.is_sure])
    return [*absent, *hook_findings(scope, _code_of_hooks(scope) + of_plugins)]
