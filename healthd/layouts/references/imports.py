"""The files that Markdown pulls in with `@path`. Each agent has its own rules for what is an import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from healthd import places
from healthd.layouts.homes import expand
from healthd.layouts.survey import Survey
from healthd.probes.files import is_within

PROSE_SUFFIXES = (".md", ".mdc", ".markdown", ".txt", ".rst")
_SUFFIXES = (*PROSE_SUFFIXES, ".json", ".yaml", ".yml", ".toml")
_CLAUDE_IMPORT = re.compile(r"(?<!\S)@((?:[^\s\\\0]|\\ ){1,500})(?!\S)")
_GEMINI_IMPORT = re.compile(r"(?<![^ \t\r\n])@([./A-Za-z][^ \t\r\n\0]{0,500})(?![^ \t\r\n])")
_GEMINI_CODE = re.compile(r"(`{1,20}).*?\1", re.DOTALL)
_PUNCTUATION = ".,;:!?)*"
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_LONE_TAG = re.compile(r" {0,3}</?[A-Za-z][\w-]*(?:\s[^<>]*)?>\s*")
_NOT_PROSE = re.compile(r"`[^`\n]*`|<!--.*?(?:-->|\Z)", re.DOTALL)


def of_claude(survey: Survey, source: Path) -> Iterator[Path]:
    text = survey.text(source)
    for written in dict.fromkeys(_CLAUDE_IMPORT.findall(_prose(text)) if "@" in text else ()):
        name = written.partition("#")[0].rstrip(_PUNCTUATION).replace("\\ ", " ")
        if _is_path(name):
            target = expand(name if name.startswith("~/") else str(source.parent / name))
            # `@/` is also what bundlers call a project's source folder.
            if not name.startswith("/") or any(is_within(target, one) for one in (survey.root, places.user_home())):
                yield target


def of_gemini(survey: Survey, source: Path) -> Iterator[Path]:
    """It takes all up to the next space for the name, knows no `~`, and imports nothing from outside the project."""
    text = survey.text(source)
    # Code is replaced by a character that neither starts an import nor lets one start.
    for name in dict.fromkeys(_GEMINI_IMPORT.findall(_GEMINI_CODE.sub("`", text)) if "@" in text else ()):
        target = Path(os.path.normpath(source.parent / name))
        is_mention = name != name.rstrip(_PUNCTUATION) or re.search(r"[#`\\]", name)
        if _is_path(name) and not is_mention and is_within(target, _project_of(survey, source)):
            yield target


def _project_of(survey: Survey, source: Path) -> Path:
    """The nearest repository. Without one, the folder of the instructions that the imports began in."""
    repository = next((folder for folder in source.parents if os.path.lexists(folder / ".git")), None)
    own = next((folder for folder in source.parents if folder.name == ".gemini"), survey.root)
    return repository or own


def _is_path(name: str) -> bool:
    """People also write @someone and @scope/package."""
    is_file = name.startswith(("./", "../", "~/")) or name.lower().endswith(_SUFFIXES)
    return is_file and not re.search(r"[*{}<>$@:]", name)


def _prose(text: str) -> str:
    """Without code, comments and blocks of HTML."""
    lines, fence = [], ""
    starts_block, in_list, is_skipped = True, False, False
    for line in text.split("\n"):
        if found := _FENCE.match(line):
            fence = found[1] if not fence else "" if found[1].startswith(fence) else fence
        elif not fence and line.strip():
            is_indented = line.startswith(("    ", "\t"))
            in_list = bool(_LIST_ITEM.match(line)) or (in_list and (line[0].isspace() or not starts_block))
            if starts_block:
                is_skipped = bool(_LONE_TAG.fullmatch(line))
            if is_indented and starts_block and not in_list:
                continue
            lines += [line] * (not is_skipped)
        starts_block = not line.strip() or line.startswith("#") or bool(found)
    return _NOT_PROSE.sub(" ", "\n".join(lines))
