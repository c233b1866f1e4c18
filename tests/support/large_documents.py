"""Large documents of records, for what a gap in one costs."""

import json

import yaml

GAP = 4096


def large(format, size):
    records = [
        {"id": n, "name": f"session {n}", "cost": round(n / 7, 3), "tags": ["a", "b"], "at": "2026-01-01T10:00:00"}
        for n in range(size // 100)
    ]
    if format == "yaml":
        return yaml.dump({"sessions": records}, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper)).encode()
    if format == "json":
        return json.dumps({"sessions": records}).encode()
    tables = ("".join(f"{key} = {json.dumps(value)}\n" for key, value in one.items()) for one in records)
    return "\n".join(f"[[sessions]]\n{table}" for table in tables).encode()


def with_gap(data):
    middle = len(data) // 2
    return data[:middle] + bytes(GAP) + data[middle + GAP :]
