"""Label configs by running the real agents: `python -m tests.support.config_labels [--only PREFIX] [FILE...]`.

It rewrites the labels in each file, by default the stored examples, and prints those that changed. An example's
`mistake` decides only one thing: an old key that the agent starts without is `retired`, not `partly` or `accepted`.
"""

from pathlib import Path

import click
import pytest

from tests.support import config_verdicts
from tests.support.config_corpus import FOLDER, PARTS, load, save
from tests.support.world import World

_LONGEST_EVIDENCE = 260


def labelled(world, example, is_lean=False):
    example.lay_out(world)
    if is_lean and example.agent == "openclaw" and not example.mistake and config_verdicts.openclaw_validates(world):
        label, evidence = "accepted", "`config validate` passed"
    else:
        label, evidence = getattr(config_verdicts, example.agent)(world, example)
    if example.mistake == "retired key" and label in ("accepted", "partly"):
        label = "retired"
    evidence = evidence.replace(str(world.home), "~").replace(f"{world.project}/", "").replace(str(world.base), "")
    return example._replace(label=label, evidence=" ".join(evidence.split())[:_LONGEST_EVIDENCE])


@click.command()
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--only", default="", help="Only the examples whose id starts with this, such as an agent's name.")
@click.option("--new", is_flag=True, help="Only the examples that have no label.")
@click.option("--lean", is_flag=True, help="Start no gateway for a config that has no mistake and validates.")
def main(files, only, new, lean):
    with pytest.MonkeyPatch.context() as patch:
        paths = [path.resolve() for path in files] or [FOLDER / f"{part}.jsonl" for part in PARTS]
        with World(patch) as world:
            for path in paths:
                examples = load(path)
                for index, was in enumerate(examples):
                    if not was.id.startswith(only) or (new and was.label):
                        continue
                    try:
                        examples[index] = now = labelled(world, was, lean)
                    except config_verdicts.NoVerdictError as error:
                        click.echo(f"{was.id}: the agent neither started nor refused. {error}", err=True)
                        continue
                    if now.label != was.label:
                        click.echo(f"{now.id}: {was.label or 'no label'} -> {now.label}: {now.evidence}")
                    save(path, examples)


if __name__ == "__main__":
    main()
