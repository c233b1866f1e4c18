"""docs/architecture.md says what is so, also where import-linter cannot hold it."""

import os
import pkgutil
import re
import shutil
import sys
import tomllib

import pytest

from tests.support.world import REPOSITORY, write

PAGE = (REPOSITORY / "docs/architecture.md").read_text()
LAYERS = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0]["layers"]
SYSTEM = ("healthd/system/", "fallbacks/durable.py", "fallbacks/locking.py")


def files_with(pattern, *folders, but=()):
    paths = [path for folder in folders for path in (REPOSITORY / folder).rglob("*.py")]
    assert len(paths) > 10
    names = (str(path.relative_to(REPOSITORY)) for path in paths if re.search(pattern, path.read_text(), re.MULTILINE))
    return sorted(name for name in names if not name.startswith(but))


def test_tests_and_benchmarks_share_code_only_through_support():
    assert files_with(r"^ *(from|import) tests\.(?!support\b)", "benchmarks") == []
    assert files_with(r"^ *(from|import) tests\.[\w.]*( import |\.)(test_|conftest)", "tests") == []


@pytest.mark.parametrize("call", [r"sys\.platform", r"[\"']/proc\b", r"^ *import (fcntl|ctypes)"])
def test_only_the_system_package_knows_the_platform(call):
    # The command refuses Windows before it imports anything.
    assert files_with(call, "healthd", "fallbacks", but=(*SYSTEM, "healthd/__main__.py")) == []


def test_each_folder_of_tests_is_a_package_of_the_source_or_a_suite():
    def packages(folder):
        return {path.parent.name for path in (REPOSITORY / folder).glob("*/__init__.py")}

    assert packages("tests") - packages("healthd") == {"fallbacks", "safety", "chaos", "release", "support"}


def test_every_dotted_name_on_the_page_exists():
    packages = "|".join(["fallbacks", *" | ".join(LAYERS).split(" | ")])
    names = re.findall(rf"`((?:{packages})\.(?!db`)[\w.]+)`", PAGE)
    assert len(names) > 30
    for name in names:
        pkgutil.resolve_name(name if name.startswith("fallbacks") else f"healthd.{name}")


def test_the_table_of_packages_is_the_contract():
    table = PAGE.partition("| Package | Job |")[2].partition("\n\n")[0]
    rows = [row.replace("`", "").replace(",", " |") for row in re.findall(r"^\| (`.*?`) \|", table, re.MULTILINE)]
    assert rows == [*LAYERS, "fallbacks"]


def test_the_pages_agent_passes_the_pages_test(world):
    agent, its_test = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    shutil.copytree(REPOSITORY / "healthd", world.base / "healthd")
    write(world.base / "healthd/agents/acme.py", agent)
    write(world.base / "test_acme.py", its_test)
    arguments = ("-m", "pytest", "-p", "tests.conftest", "test_acme.py")
    environment = {**os.environ, "PYTHONPATH": str(REPOSITORY)}
    result = world.spawn(*arguments, program=sys.executable, cwd=world.base, env=environment)
    assert "1 passed" in result.out, result.out
