"""Run the named benchmarks, or all. Each module here has `measure(world, quick)`, which yields Figures."""

import importlib

import click
import pytest

from benchmarks.base.figure import HEADER
from healthd.modules import module_names
from tests.support.world import World

NAMES = module_names("benchmarks")


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--quick", is_flag=True, help="Smaller and shorter, to see that it runs. The figures are not comparable.")
def main(names: tuple[str, ...], quick: bool) -> None:
    """Print the figures as Markdown. Exits 1 if a target is missed."""
    missed = False
    for name in names or NAMES:
        click.echo(f"\n## {name}\n\n{HEADER}")
        with pytest.MonkeyPatch.context() as patch, World(patch, show_logs=False) as world:
            for figure in importlib.import_module(f"benchmarks.{name}").measure(world, quick):
                click.echo(figure.row())
                missed |= not figure.is_met
    raise SystemExit(missed)


main()
