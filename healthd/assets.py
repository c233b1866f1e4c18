"""Data that ships with healthd."""

from pathlib import Path

DATA = Path(__file__).parent / "_data"


def template(name: str) -> str:
    return (DATA / "templates" / name).read_text(encoding="utf-8")
