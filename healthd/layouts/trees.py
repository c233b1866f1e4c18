"""Walk the folders that layouts keep whole, within budgets. Paths stay strings here, since there may be 50,000."""

import collections
import functools
import os
import stat
from pathlib import Path

from healthd.layouts import survey as surveys
from healthd.layouts.declarations import LeftOut, PreciousFolder
from healthd.layouts.keeping import KEPT, Keep, Kind
from healthd.layouts.survey import Survey
from healthd.model import MAX_FILE_BYTES, Resource, Role
from healthd.probes import names
from healthd.probes.files import answers, exists, is_inside, is_within, or_none
from healthd.probes.views import Entry, Wants
from healthd.system.deadline import remote_mount_of, status_of

SKILL = "SKILL.md"
BUDGET = (60_000, 256 * 2**20)
"""The files and bytes of one skill, one memory folder or the like."""
LOOSE_BUDGET = (2_000, 64 * 2**20)
MOST_BYTES = 2**30
"""Of all the folders of one scope."""


class _Budget:
    __slots__ = ("bytes", "files", "folder", "is_said", "most")

    def __init__(self, folder: str, rule: Keep) -> None:
        self.folder, self.is_said = folder, False
        self.files, self.bytes = self.most = LOOSE_BUDGET if rule.is_loose else BUDGET


class Trees:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self.real: dict[str, str] = {}
        """Where each file lies that was reached through a link."""
        self._tops = {folder for folder, _ in survey.trees}
        self._real_root = survey.real_folder(str(survey.root))
        self._walked: set[str] = set()
        self._refused: set[str] = set()
        self._skills: set[str] = set()
        self._paths: dict[str, Path] = {}
        self._bytes = MOST_BYTES
        self._is_full = self._may_hang = False

    def keep(self, top: str, rule: Keep) -> None:
        if top not in self._walked:
            real = self._survey.real_folder(top)
            if self._may_enter(real) or (top == str(self._survey.root) and rule.takes_only_what_it_names):
                self._walk(top, real, rule)
            elif rule.skills_of:
                self._judge_skills(top, rule)
            elif is_within(self._survey.root, top):
                return
            if self._survey.remembers_kept:
                self._remember(top, real, rule)

    def keep_the_lost(self) -> None:
        """Of a folder that is gone, also the files that only something else in it named."""
        survey = self._survey
        for folder in [str(one.path) for one in survey.declarations if isinstance(one, PreciousFolder)]:
            if survey.remembers_kept and folder in self._tops and not exists(folder):
                for path in survey.remembered_under(folder):
                    if path not in survey.resources:
                        self._guard(path, os.path.basename(path), KEPT)

    def _may_enter(self, real: str) -> bool:
        """A cloned link must not lead healthd elsewhere, and no link makes it keep the whole home or project."""
        survey = self._survey
        return (survey.is_at_home or is_inside(real, survey.root)) and not is_within(self._real_root, real)

    def _walk(self, top: str, real_top: str, top_rule: Keep) -> None:
        """Shallow files first, so that those are what is kept of a folder that is past its budget."""
        survey = self._survey
        waiting = collections.deque([(top, real_top, top_rule, _Budget(top, top_rule))])
        while waiting:
            folder, real, rule, budget = waiting.popleft()
            if folder in self._walked or (folder != top and folder in self._tops):
                continue
            if budget.files <= 0:
                self._say_past(budget)
                continue
            if folder.count("/") > surveys.MAX_DEPTH:
                self._leave_out(folder, f"it lies more than {surveys.MAX_DEPTH} folders deep")
                continue
            self._walked.add(folder)
            self._may_hang = remote_mount_of(folder) is not None
            entries, every_name = survey.look(folder, _wants(rule), may_hang=self._may_hang)
            is_a_clone = rule.is_loose and ".git" in every_name
            if folder != top and (is_a_clone or names.is_made_by_a_tool(folder, every_name)):
                survey.views.pop()
                continue
            for entry in entries:
                own = rule.of(entry.name) or rule
                if entry.is_file(follow_symlinks=False):
                    self._file(entry, entry.path if real == folder else f"{real}/{entry.name}", own, budget)
                    continue
                if entry.is_dir(follow_symlinks=False):
                    inner = entry.path if real == folder else f"{real}/{entry.name}"
                elif not entry.is_symlink() or not (inner := self._link(entry, real, rule, budget)):
                    continue
                budget.files -= 1
                is_apart = folder == top or own is not rule.below
                waiting.append((entry.path, inner, own, _Budget(entry.path, own) if is_apart else budget))

    def _link(self, entry: Entry, real_folder: str, rule: Keep, budget: _Budget) -> str:
        """Returns where it leads, if that is a folder to walk."""
        survey, path, own = self._survey, entry.path, rule.of(entry.name) or rule
        status = or_none(status_of, path)
        real = os.path.realpath(path) if status else ""
        if status and stat.S_ISREG(status.st_mode):
            name = os.path.basename(real)
            is_wanted = names.is_wanted_file(name) and not names.is_database(name)
            if own.files.role is Role.TASK or (is_wanted and self._may_enter(real)):
                self._file(entry, real, own, budget)
                return ""
        elif status and stat.S_ISDIR(status.st_mode):
            is_a_skill = bool(own.skills_of) and exists(f"{path}/{SKILL}")
            if (is_a_skill or own is not rule.below) and not is_within(real_folder, real):
                if self._may_enter(real) and not self._loops(path, real):
                    return real
                if is_a_skill:
                    self._judge_skill(path, own)
        if path not in survey.resources and not survey.remembers(path):
            survey.links.add(path)
        return ""

    def _loops(self, path: str, real: str) -> bool:
        """As two skills do that link to each other."""
        above = os.path.dirname(path)
        while above in self._walked:
            if self._survey.real_folder(above) == real:
                return True
            above = os.path.dirname(above)
        return False

    def _judge_skills(self, folder: str, rule: Keep) -> None:
        for path in self._survey.files(Path(folder), f"*/{SKILL}"):
            if own := rule.of(path.parent.name):
                self._judge_skill(str(path.parent), own)

    def _judge_skill(self, folder: str, rule: Keep) -> None:
        """One that lies outside the workspace is checked, though never copied."""
        own, path = rule.of(SKILL), f"{folder}/{SKILL}"
        if own and own.files.role is Role.TASK and path not in self._survey.resources:
            self.real[path] = os.path.realpath(path)
            self._guard(path, SKILL, own.files)

    def _file(self, entry: Entry, real: str, rule: Keep, budget: _Budget) -> None:
        survey, path, name = self._survey, entry.path, entry.name
        if name == SKILL and rule.skills_of:
            self._declare_skill(path, rule)
        if path in survey.resources:
            return
        try:
            size = (status_of(path) if self._may_hang or entry.is_symlink() else entry.stat()).st_size
        except OSError:
            size = 0
        if size > MAX_FILE_BYTES:
            survey.asking(functools.partial(_is_no_small_file, path))
            self._leave_out(path, f"it has {size / 2**20:,.0f} MiB, and the limit is {MAX_FILE_BYTES >> 20} MiB")
        elif names.is_database(name):
            self._leave_out(path, "it is a database, which cannot safely be copied as a file")
        elif names.holds_credentials(path, name):
            self._refused.add(path)
        elif (budget.files <= 0 or size > budget.bytes) and name != SKILL:
            self._say_past(budget)
        elif size > self._bytes or len(survey.resources) >= surveys.MAX_FILES:
            if not self._is_full:
                self._is_full = True
                most = f"{surveys.MAX_FILES:,} files and {MOST_BYTES >> 20:,} MiB"
                reason = f"healthd keeps at most {most} for {survey.root}, and reached that here"
                survey.declare(LeftOut(Path(budget.folder), reason, is_partly=True))
        else:
            budget.files -= 1
            budget.bytes -= size
            self._bytes -= size
            if real != path:
                self.real[path] = real
            self._guard(path, name, rule.kind_of(name))

    def _guard(self, path: str, name: str, kind: Kind) -> None:
        called = (path.rsplit("/", 2)[1],) if name == SKILL and kind.role is Role.TASK else ()
        where = self._path_of(path[: -len(name) - 1]) / name
        self._survey.resources[path] = Resource(where, kind.role, kind.format, names=called, traits=kind.traits)

    def _path_of(self, folder: str) -> Path:
        """Adding a name to a Path costs half of what parsing a whole one does."""
        if folder not in self._paths:
            above, _, name = folder.rpartition("/")
            self._paths[folder] = self._paths[above] / name if above in self._paths else Path(folder or "/")
        return self._paths[folder]

    def _declare_skill(self, path: str, rule: Keep) -> None:
        folder = path.rpartition("/")[0]
        self._skills.add(path)
        title = f'The skill "{folder.rpartition("/")[2]}"'
        impact = f"{rule.skills_of} can no longer use that skill."
        self._survey.declare(PreciousFolder(self._path_of(folder), title, impact))

    def _leave_out(self, path: str, reason: str) -> None:
        self._refused.add(path)
        self._survey.declare(LeftOut(Path(path), reason))

    def _say_past(self, budget: _Budget) -> None:
        if not budget.is_said:
            budget.is_said = True
            files, size = budget.most
            reason = f"it holds more than the {files:,} files or {size >> 20} MiB that are kept of such a folder"
            self._survey.declare(LeftOut(Path(budget.folder), reason, is_partly=True))

    def _remember(self, top: str, real_top: str, top_rule: Keep) -> None:
        """The files with a history that the walk did not meet. Most are gone."""
        survey, resources = self._survey, self._survey.resources
        folders: dict[str, tuple[Keep | None, bool]] = {top: (top_rule, exists(top))}

        def about(folder: str) -> tuple[Keep | None, bool]:
            """Its rule, and whether it is there."""
            if folder not in folders:
                above, _, name = folder.rpartition("/")
                rule, is_there = about(above)
                own = rule.of(name) if rule and folder not in self._tops else None
                folders[folder] = own, is_there and (folder in self._walked or exists(folder))
            return folders[folder]

        for path in survey.remembered_under(top):
            if path in resources and (path in self._skills or not path.endswith(SKILL)):
                continue
            folder, _, name = path.rpartition("/")
            rule, is_there = about(folder)
            if not (own := rule and rule.of(name)) or path in self._refused:
                continue
            if name == SKILL and own.skills_of:
                self._declare_skill(path, own)
            if path not in resources and not (is_there and _is_no_small_file(path)):
                if real_top != top:
                    self.real[path] = real_top + path[len(top) :]
                self._guard(path, name, own.kind_of(name))


def _is_no_small_file(path: str) -> bool:
    """A folder in a kept file's place is an edit like any other."""
    status = or_none(status_of, path)
    return status is not None and (stat.S_ISDIR(status.st_mode) or status.st_size > MAX_FILE_BYTES)


@functools.lru_cache(maxsize=256)
def _wants(rule: Keep) -> Wants:
    def wants(name: str, is_folder: bool) -> bool:
        own = rule.of(name)
        if own is None:
            return False
        is_wanted = names.is_wanted_folder if is_folder else names.is_wanted_file
        return is_wanted(name, is_loose=own.is_loose and own is rule.below)

    return wants


def leads_into(survey: Survey, root: str) -> bool:
    """Whether what a survey keeps whole may lie in another folder. Only the top of each tree is looked at."""
    for top, rule in survey.trees:
        real = survey.real_folder(top)
        if is_within(real, root):
            return True
        if is_within(root, real) and rule.of(root[len(real) + 1 :].partition("/")[0]):
            return True
        for entry in survey.look(top, _wants(rule))[0] if rule.skills_of or rule.is_loose else ():
            link = f"{entry.path}/{SKILL}" if rule.skills_of and not entry.is_symlink() else entry.path
            if answers(link) and os.path.islink(link) and is_within(os.path.realpath(link), root):
                return True
    return False
