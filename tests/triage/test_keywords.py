import json

import pytest

from healthd.triage.keywords import Keywords
from tests.support.world import write

FAILURES = ".goodvibes/memory/failures.json"
PRISMA = "Error: P3014 Prisma Migrate could not create the shadow database."


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ("PRISMA, Migrations, ci, deploy", PRISMA),
        ("shadow-database, ci, grants", PRISMA),
        ("shadow_database, ci, grants", PRISMA),
        ("p3014, ci, grants, postgres", PRISMA),
        ("prisma", PRISMA),
        ("prisma, client, generate", "Error: @prisma/client did not initialize yet."),
        ("webpack, heap, OOM", "FATAL ERROR: Allocation failed - JavaScript heap out of memory"),
        ("Node.js, time-out", "nodejs: the request timed out"),
        ("peer dependencies, npm, upgrade", "npm error Conflicting peer dependency: react@18"),
        ("file-not-found, sandbox, path", "ENOENT: open failed in the sandbox"),
        ("lock acquired, jobs", "error: could not acquire the lock"),
        ("résumé, parser", "Error: the RESUME parser stopped"),
        ("port conflict, vite", "vite: listen EADDRINUSE :::3000"),
        ("dayjs, module, dates, build", "Error: Cannot find module 'dayjs'"),
        ("数据库, 连接", "错误:无法连接数据库"),
    ],
)
def test_keywords_are_found_in_any_form(keywords, error):
    assert Keywords(error, "").share(keywords.split(", ")) > 0


@pytest.mark.parametrize(
    ("keywords", "error"),
    [
        ("error", PRISMA),
        ("database, backup, cron", PRISMA),
        ("prisma, client, generate, engine", PRISMA),
        ("docker, timeout", "curl: the request timed out"),
        ("timeout, timed out, ETIMEDOUT, docker", "curl: the request timed out"),
        ("build, error, failed, webpack", "error: the build failed"),
        ("port, react", "error: cannot import the reactor's report"),
        ("TypeError, leaflet, map", "TypeError: x is not a function"),
        (", -, the", PRISMA),
    ],
)
def test_one_word_or_a_part_of_one_is_not_enough(keywords, error):
    assert Keywords(error, "").share(keywords.split(", ")) == 0


def test_the_rest_of_the_output_only_supports_a_match():
    output = "loading celery\nloading redis"
    assert Keywords("error: redis is read-only", output).share(["celery", "redis", "failover"]) > 0
    assert Keywords("error: bad header", output).share(["celery", "redis", "failover"]) == 0


@pytest.mark.parametrize("keywords", [["Prisma", "migrations", None, {}], "prisma, migrations"])
def test_an_entry_is_found_whatever_its_error_says(world, keywords):
    entries = [
        {"error": "`setup` blew up on 'staging'", "resolution": "RESOLVED - grant it", "keywords": keywords},
        {"error": "P1001 on CI", "resolution": "no", "keywords": keywords},
        {"error": "The backup hung", "resolution": "no", "keywords": ["database", "backup", "error"]},
    ]
    write(world.project / FAILURES, "\ufeff" + json.dumps(entries, indent=2).replace("\n", "\r\n"))
    known = world.json("triage", input=f"{PRISMA} See 'schema.prisma'.")["known"]
    assert [(one["resolution"], one["error"]) for one in known] == [("grant it", entries[0]["error"])]


def test_keywords_that_a_person_added_to_healthds_entry_count(world):
    path = write(world.project / FAILURES, "[]")
    world.json("attempt", "record", "--error", "error: prisma migrate hung", "--strategy", "a", "--outcome", "passed")
    assert world.json("triage", input=PRISMA)["known"] == []
    write(path, path.read_text().replace('"hung"', '"hung", "shadow database"'))
    assert [one["resolution"] for one in world.json("triage", input=PRISMA)["known"]] == ["a"]


def test_the_shape_with_a_pattern_and_a_diagnostic_is_read(world):
    write(world.project / FAILURES, json.dumps([{"pattern": PRISMA, "diagnostic": "No rights", "resolution": "a"}]))
    assert [one["resolution"] for one in world.json("triage", input=PRISMA)["known"]] == ["a"]
