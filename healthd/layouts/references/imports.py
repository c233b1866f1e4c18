"""What agents' rules for `@path` in Markdown have in common. Each agent declares its own."""

import re

PROSE_SUFFIXES = (".md", ".mdc", ".markdown", ".txt", ".rst")
PUNCTUATION = ".,;:!?)*"
_SUFFIXES = (*PROSE_SUFFIXES, ".json", ".yaml", ".yml", ".toml")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})")
_LIST_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s")
_LONE_TAG = re.compile(r" {0,3}</?[A-Za-z][\w-]*(?:\s[^<>]*)?>\s*")
_NOT_PROSE = re.compile(r"`[^`\n]*`|<!--.*?(?:-->|\Z)", re.DOTALL)


def is_path(name: str) -> bool:
    """People also write @someone and @scope/package."""
    is_file = name.startswith(("./", "../", "~/")) or name.lower().endswith(_SUFFIXES)
    return is_file and not re.search(r"[*{}<>$@:]", name)


def without_code(text: str) -> str:
    """Markdown without its code, comments and blocks of HTML."""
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
