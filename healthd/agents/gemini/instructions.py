"""The instructions of Gemini CLI and of its forks, and the files that they import."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fallbacks.formats import Format
from healthd.documents import list_at, text_at
from healthd.layouts import guarding, references
from healthd.layouts.survey import Survey
from healthd.probes.files import is_within

_IMPORT = re.compile(r"(?<![^ \t\r\n])@([./A-Za-z][^ \t\r\n\0]{0,500})(?![^ \t\r\n])")
_CODE = re.compile(r"(`{1,20}).*?\1", re.DOTALL)


class Instructions(NamedTuple):
    layout: str
    folder_name: str
    names: tuple[str, ...]

    def guard(self, survey: Survey, folder: Path, settings: Path) -> None:
        """The settings may give them other names."""
        document = (
            survey.document(settings, Format.JSONC) if survey.follows_references and survey.has(settings) else None
        )
        chosen = [text_at(document, "context", "fileName"), *list_at(document, "context", "fileName")]
        names = [name for name in chosen if isinstance(name, str) and re.fullmatch(r"[\w .-]+\.(?:md|txt)", name)]
        survey.search_for(self.layout, *(name for name in names if name.upper() != "README.MD"))
        references.follow_imports(
            survey, guarding.guard_instructions(survey, folder, *self.names, *names), self._imports
        )

    def _imports(self, survey: Survey, source: Path) -> Iterator[Path]:
        """It takes all up to the next space for the name, knows no `~`, and imports only from the project."""
        text = survey.text(source)
        # Code is replaced by a character that neither starts an import nor lets one start.
        for name in dict.fromkeys(_IMPORT.findall(_CODE.sub("`", text)) if "@" in text else ()):
            target = Path(os.path.normpath(source.parent / name))
            is_mention = name != name.rstrip(references.PUNCTUATION) or re.search(r"[#`\\]", name)
            if references.is_path(name) and not is_mention and is_within(target, self._project_of(survey, source)):
                yield target

    def _project_of(self, survey: Survey, source: Path) -> Path:
        """The nearest repository. Without one, the folder of the instructions that the imports began in."""
        repository = next((folder for folder in source.parents if os.path.lexists(folder / ".git")), None)
        own = next((folder for folder in source.parents if folder.name == self.folder_name), survey.root)
        return repository or own
