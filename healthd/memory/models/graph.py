"""The reference server's knowledge graph: entities with observations, and relations between them."""

import contextlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Self

from healthd.mcp_client.messages import Call, Json, data_of
from healthd.memory.client import Client
from healthd.memory.models.base import MALFORMED, matches
from healthd.probes.files import read_state

_RELATION = ("from", "to", "relationType")
_UNKNOWN_TYPE = "unknown"
_BATCH = 200


class Graph:
    def __init__(self) -> None:
        self._types: dict[str, str] = {}
        self._observations: dict[str, dict[str, None]] = {}
        self._relations: dict[tuple[str, ...], None] = {}

    def __len__(self) -> int:
        return len(self._types) + len(self._relations)

    def copy(self) -> Self:
        return self._part(self._types, self._relations)

    def apply(self, call: Call, facts: Json) -> None:
        arguments = call.arguments
        match call.tool:
            case "create_entities":
                # The server passes over an entity that it has.
                for entity in arguments["entities"]:
                    if entity["name"] not in self._types and entity["name"] not in facts.get("existed", ()):
                        self._add(entity["name"], entity["entityType"], entity["observations"])
            case "add_observations":
                for one in arguments["observations"]:
                    self._add(one["entityName"], _UNKNOWN_TYPE, one["contents"])
            case "create_relations":
                self._relations.update(dict.fromkeys(map(_relation, arguments["relations"])))
            case "delete_entities":
                names = set(arguments["entityNames"])
                for name in names & self._types.keys():
                    del self._types[name], self._observations[name]
                self._relations = {one: None for one in self._relations if names.isdisjoint(one[:2])}
            case "delete_observations":
                for one in arguments["deletions"]:
                    for text in one["observations"]:
                        self._observations.get(one["entityName"], {}).pop(text, None)
            case "delete_relations":
                for one in arguments["relations"]:
                    self._relations.pop(_relation(one), None)

    def observe(self, call: Call, reply: Json) -> None:
        with contextlib.suppress(*MALFORMED):
            data = data_of(reply)
            self.take_in([*data["entities"], *data["relations"]])

    def take_in(self, records: Iterable[Json]) -> None:
        for record in records:
            if "name" in record:
                self._add(record["name"], record["entityType"], record["observations"])
            else:
                self._relations[_relation(record)] = None

    def answer(self, call: Call) -> Json:
        part = self.only(call)
        return {"entities": list(map(part._entity, part._types)), "relations": _as_json(part._relations)}

    def only(self, call: Call) -> Self:
        if call.tool == "open_nodes":
            names = [name for name in call.arguments["names"] if name in self._types]
        elif "query" in call.arguments:
            texts = {name: "\n".join([name, kind, *self._observations[name]]) for name, kind in self._types.items()}
            names = [name for name, text in texts.items() if matches(call.arguments["query"], text)]
        else:
            return self
        found = set(names)
        return self._part(names, [one for one in self._relations if not found.isdisjoint(one[:2])])

    def texts(self) -> list[str]:
        return [text for name in self._types for text in self._observations[name] or [name]]

    def known_of(self, call: Call) -> list[str] | None:
        """The other deletes name exactly what they destroy."""
        if call.tool != "delete_entities":
            return None
        part = self.only(Call("open_nodes", {"names": call.arguments["entityNames"]}))
        texts = [f"{name}: {text}" for name in part._types for text in part._observations[name]]
        return [*part._types, *texts, *map(" ".join, part._relations)]

    def objection(self, client: Client, call: Call, known: list[str] | None, since: float) -> str:
        if known is None:
            return ""
        present = self._on_server(client, Call("open_nodes", {"names": call.arguments["entityNames"]}))
        new = sorted(set(present.known_of(call) or ()) - set(known))
        return f"its target has changed since, and now has: {'; '.join(new)[:200]}" if new else ""

    def has_landed(self, client: Client, call: Call) -> bool:
        """No need to know: sent again at the head of the queue, each write leaves the same graph."""
        return False

    def missing(self, client: Client, most: int | None = None) -> list[Call] | None:
        if most is None:
            return self.missing_from(self._on_server(client, Call("read_graph", {})))
        sample = Call("open_nodes", {"names": list(self._types)[-most:]})
        return self.only(sample).missing_from(self._on_server(client, sample))

    def missing_from(self, present: "Graph") -> list[Call]:
        entities = [self._entity(name) for name in self._types if name not in present._types]
        observations = [
            {"entityName": name, "contents": lost}
            for name, has in present._observations.items()
            if (lost := [text for text in self._observations.get(name, ()) if text not in has])
        ]
        relations = _as_json(one for one in self._relations if one not in present._relations)
        steps = {"create_entities": entities, "add_observations": observations, "create_relations": relations}
        return [
            Call(tool, {tool.partition("_")[2]: things[at : at + _BATCH]})
            for tool, things in steps.items()
            for at in range(0, len(things), _BATCH)
        ]

    def _on_server(self, client: Client, read: Call) -> "Graph":
        present = Graph()
        present.observe(read, client.read(read))
        return present

    def _add(self, name: Any, kind: Any, observations: Any) -> None:
        if not _is_entity(name, kind, observations):
            raise TypeError
        if self._types.get(name, _UNKNOWN_TYPE) == _UNKNOWN_TYPE:
            self._types[name] = kind
        self._observations.setdefault(name, {}).update(dict.fromkeys(observations))

    def _entity(self, name: str) -> Json:
        return {"name": name, "entityType": self._types[name], "observations": list(self._observations[name])}

    def _part(self, names: Iterable[str], relations: Iterable[tuple[str, ...]]) -> Self:
        part = type(self)()
        part._types = {name: self._types[name] for name in names}
        part._observations = {name: dict(self._observations[name]) for name in part._types}
        part._relations = dict.fromkeys(relations)
        return part


def records_in(file: Path) -> list[Json | None]:
    return [record for _, record in lines_of(read_state(file).data)]


def lines_of(data: bytes) -> Iterator[tuple[bytes, Json | None]]:
    """Each line of the server's file, with its entity or relation. None where the server would choke on it."""
    for line in filter(bytes.strip, data.split(b"\n")):
        record = None
        with contextlib.suppress(ValueError, RecursionError, *MALFORMED):
            found = json.loads(line.decode(errors="replace"))
            if found.get("type") == "relation":
                record = dict(zip(_RELATION, _relation(found), strict=True))
            elif found.get("type") != "entity":
                record = {}
            elif _is_entity(found["name"], found["entityType"], found["observations"]):
                record = found
        yield line, record


def _is_entity(name: Any, kind: Any, observations: Any) -> bool:
    return isinstance(observations, list) and all(isinstance(one, str) for one in (name, kind, *observations))


def _relation(record: Json) -> tuple[str, ...]:
    """Raises TypeError unless all three are texts."""
    return tuple("" + record[key] for key in _RELATION)


def _as_json(relations: Iterable[tuple[str, ...]]) -> list[Json]:
    return [dict(zip(_RELATION, one, strict=True)) for one in relations]
