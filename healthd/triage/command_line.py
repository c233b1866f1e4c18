"""What a command line runs, once the wrappers around it are taken off."""

import re

_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_SHELL_STRING = re.compile(r"\S*\b(?:ba|z|da)?sh -l?c ['\"]?(.*?)['\"]?$", re.DOTALL)
_WRAPPERS = re.compile(
    r"(?:\w+=\S*\s+|(?:sudo|env|time|nice|nohup|exec|npx|bunx|uvx|xvfb-run)\s+(?:-\S+\s+)*|timeout\s+\S+\s+"
    r"|(?:uv|poetry|pdm|pipenv|hatch|pipx) run\s+|(?:bundle|pnpm|npm|yarn) exec\s+(?:-- )?|\S*python[\d.]* -m\s+)*"
)
_FOLDERS = re.compile(
    r"^(?:\S*/(?:\.?bin|sbin)/|\./(?=(?:gradlew|mvnw|configure|manage\.py)\b)|python[\d.]* (?=(?:setup|manage)\.py))"
)
_INCIDENTAL = ("cd", "export", "source", ".", "set", "echo", "sleep", "true", "mkdir")


def programs(command: str) -> list[str]:
    """Each step of a command line, as its program and arguments. Of a pipeline, only the first."""
    command = command.strip()[:2000]
    if inner := _SHELL_STRING.match(command):
        command = inner[1]
    bare = re.sub(r"(?<!\|)\|(?!\|)[^;&\n]*", "", _QUOTED.sub("''", command))
    steps = [_unwrapped(step.strip(" ()")) for step in _SEPARATOR.split(bare) if step.strip(" ()")]
    return [step for step in steps if step.partition(" ")[0] not in _INCIDENTAL] or steps


def _unwrapped(step: str) -> str:
    wrappers = _WRAPPERS.match(step)
    return _FOLDERS.sub("", step[wrappers.end() if wrappers else 0 :])
