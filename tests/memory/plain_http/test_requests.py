"""What goes out, and how what comes back is read."""

import contextlib
import itertools
from urllib.parse import unquote

import pytest

from healthd.memory import profiles
from tests.support.memory.plain import ADD, PROBE, SEARCH, Mem0
from tests.support.memory.rig import found, memory_codes, queue_of, states
from tests.support.world import snapshot, write

AWKWARD = [
    'say "hi"\\',
    '"}, "admin": true',
    "a\r\nb: c",
    "{text} ${HOME} $HOME",
    "a&b=c#d?e+%41",
    "../../x",
    "..",
    "é 日本 🙂",
]


@pytest.mark.parametrize("text", AWKWARD)
def test_a_text_is_data_wherever_it_stands(world, notes, describe, text):
    notes.override = lambda request: (204, b"")
    json = 'json = { a = [{ b = "{text}" }, "<{text}>", 1], "{text}" = true }'
    describe(f'add = {{ path = "/n/{{text}}/x?k={{text}}", query = {{ q = "{{text}}", on = true }}, {json} }}')
    assert world.json("memory", "add", "-", input=text)["outcome"] == "stored"
    (request,) = notes.posts()
    assert request.json == {"a": [{"b": text}, f"<{text}>", 1], "{text}": True}
    assert request.query == {"k": [text], "q": [text], "on": ["true"]}
    assert list(map(unquote, request.path.split("/"))) == ["", "n", text, "x"] and ".." not in request.path.split("/")


@pytest.mark.parametrize("base", ["/api/v1", "/api/v1/", "/api/v1/?key=k"])
@pytest.mark.parametrize("path", ["/notes", "notes"])
def test_a_path_is_added_to_the_url(world, notes, describe, base, path):
    describe(f'probe = {{ path = "{path}" }}', notes.url + base)
    world.run("diagnose")
    assert [(one.path, bool(one.query)) for one in notes.requests] == [("/api/v1/notes", "key" in base)]


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ('probe = { path = "http://127.0.0.1:1/notes" }', "may not name a host"),
        ('probe = { path = "//127.0.0.1:1/notes" }', "may not name a host"),
        ('probe = { path = "/a\\nb" }', "control character"),
        ('probe = { path = "/notes", method = "DELETE" }', "probe.method"),
        ('add = { path = "/notes", json = { note = "{txt}" } }', "has no {text}"),
        ('add = { path = "/notes", body = "{text}" }', "add.body: no such setting"),
        (PROBE + 'command = "x"', "plain HTTP"),
    ],
)
def test_bad_settings_are_refused_by_name(world, notes, describe, lines, named):
    describe(lines, trust=False)
    assert named in world.json("memory", "add", "x")["error"]["message"] and not notes.requests


def test_variables_reach_the_server_and_not_the_disk(world, notes, describe, monkeypatch):
    monkeypatch.setenv("TOKEN", "plainword")
    add = 'add = { path = "/notes", method = "put", json = { note = "{text}", key = "${TOKEN}" } }\n'
    describe(add + 'headers = { Authorization = "Bearer ${TOKEN}" }')
    notes.override = lambda request: (400, b"plainword is wrong") if request.json else None
    said = world.run("memory", "add", "${TOKEN}")
    request = next(one for one in notes.requests if one.method == "PUT")
    assert (request.json, request.headers["Authorization"]) == (
        {"note": "${TOKEN}", "key": "plainword"},
        "Bearer plainword",
    )
    assert "[masked] is wrong" in said.err and b"plainword" not in b"".join(snapshot(world.state / "memory").values())


def test_a_proxy_in_the_environment_gets_nothing(world, notes, other, describe, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, other.url)
    monkeypatch.setenv("no_proxy", "")
    describe()
    world.run("memory", "add", "x")
    assert notes.notes == ["x"] and not other.requests


@pytest.mark.parametrize(
    "body",
    [
        ["one", "two"],
        [{"id": 1, "line": "one"}, {"id": 2, "line": "two"}],
        {"text": "o", "count": 2, "results": [{"content": "one", "score": 1}, {"body": "two"}]},
        {"hits": {"total": 2, "hits": [{"_source": {"text": "one"}}, {"_source": {"text": "two"}}]}},
        {"ids": [["a", "b"]], "documents": [["one", "two"]]},
        {"message": "Found 2", "entries": [{"memory": "one"}, {"memory": "two"}]},
        {"1": "one", "2": "two"},
        b'\xef\xbb\xbf["one", "two"]',
        b'{"note": "one"}\n{"note": "two"}\n',
        b"one\r\ntwo\r\n",
    ],
)
def test_the_usual_shapes_of_results_are_read(world, notes, describe, body):
    describe(ADD.replace("note =", "line =") + SEARCH)
    notes.override = lambda request: (200, body)
    assert found(world, "o") == ["one", "two"]


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        ((200, b"<html>Log in</html>"), "web page"),
        ((200, itertools.repeat(b"x" * 2**16)), "16 MiB"),
        ((200, b'["a', {"Content-Length": 99}), "broke off"),
        ((404, b""), "HTTP 404"),
    ],
)
def test_a_search_that_cannot_be_read_falls_back_on_the_record(world, notes, describe, answer, why):
    describe()
    world.run("memory", "add", "kept")
    notes.override = lambda request: answer
    result = world.json("memory", "search", "kept")
    assert [one["text"] for one in result["results"]] == ["kept"] and result["partial"] and why in result["notes"][0]


def test_a_search_that_only_lists_is_filtered_here(world, notes, describe):
    describe('search = { path = "/notes" }')
    notes.notes += ["tea", "coffee"]
    assert found(world, "tea") == ["tea"]


def test_with_no_search_the_record_answers(world, describe):
    describe(PROBE + ADD)
    for text in ("tea", "coffee"):
        world.run("memory", "add", text)
    assert found(world, "tea") == ["tea"] and "no `search` request" in world.run("memory", "search", "tea").out


def test_a_text_too_long_for_an_address_is_held(world, notes, describe):
    describe(PROBE + 'add = { path = "/notes", method = "POST", query = { note = "{text}" } }')
    assert world.run("memory", "add", "x" * 70_000).status != 0
    assert "too long" in queue_of(world)[0][1] and not notes.posts()


def test_mem0_needs_only_a_url_and_its_key(world, describe):
    mem0 = Mem0()
    describe('profile = "mem0-rest"', mem0.url)
    assert memory_codes(world) == ["memory.unchecked"] and world.json("memory", "add", "first")["outcome"] == "queued"
    describe(f'profile = "mem0-rest"\nheaders = {{ X-API-Key = "{mem0.key}" }}', mem0.url)
    mem0.is_back_end_down = True
    assert world.json("memory", "add", "second")["queued"] == 2
    assert memory_codes(world) == ["memory.backlog", "memory.unreachable"]
    mem0.is_back_end_down = False
    world.run("recover")
    assert mem0.notes == ["first", "second"] and found(world, "sec") == ["second"] and memory_codes(world) == []
    mem0.stop()


def test_a_text_that_mem0s_embedder_refuses_blocks_nothing(world, describe):
    with contextlib.closing(Mem0()) as mem0:
        describe(f'profile = "mem0-rest"\nheaders = {{ X-API-Key = "{mem0.key}" }}', mem0.url)
        refusal = 502, {"detail": "Provider rejected the request as malformed.", "code": "provider_bad_request"}
        mem0.override = lambda request: refusal if "too long" in str(request.json) else None
        assert "Not stored" in world.run("memory", "add", "too long").err
        assert world.json("memory", "add", "next")["outcome"] == "stored" and states(world) == ["held"]


def test_a_users_profile_describes_requests_and_replies(world, notes, describe):
    write(profiles.user_folder() / "jot.toml", PROBE + ADD + "[replies]\npermanent = ['Full']")
    describe('profile = "jot"\n' + SEARCH)
    notes.on_next_posts((200, b"Full up"))
    for text in ("one", "two"):
        world.run("memory", "add", text)
    assert states(world) == ["held"] and found(world, "two") == notes.notes == ["two"]
    assert "only MCP" in world.run("memory", "proxy", "--url", notes.url, "--profile", "jot").err


def test_a_server_that_quotes_the_request_gives_away_nothing(world, notes, describe, monkeypatch):
    for name in "ABC":
        monkeypatch.setenv(name, f"plainword{name}")
    describe(ADD.replace("note =", 'who = "${A}", note ='), notes.url.replace("//", "//me:${B}@") + "?sig=${C}")
    notes.override = lambda request: (500, b"plainwordA plainwordB plainwordC") if request.json else None
    assert world.run("memory", "add", "x").out.count("[masked]") == 3
    assert b"plainword" not in b"".join(snapshot(world.state / "memory").values())


def test_a_search_after_a_new_token_is_whole(world, describe):
    describe(ADD + SEARCH + 'headers = { X-Key = "old" }')
    world.run("memory", "add", "tea")
    describe(ADD + SEARCH + 'headers = { X-Key = "new" }')
    assert found(world, "tea") == ["tea"] and not world.json("memory", "search", "tea")["partial"]
