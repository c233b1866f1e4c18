"""Someone at work in a project or in their home, and what their steps are made of."""

import contextlib
import json
import os
import signal
import subprocess

from healthd.workspace.scope import HOME_KEY
from tests.support import bmad
from tests.support.driven import A_MOMENT, A_WHILE
from tests.support.world import wait_for, write


def hook_settings(script):
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": script}]}]}
    return json.dumps({"hooks": hooks, "permissions": {"allow": ["Read", "Bash(ls)"]}}, indent=2) + "\n"


@contextlib.contextmanager
def frozen(command, when, **options):
    """The program is stopped as soon as `when()` holds, and goes on to its end after the block."""
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([str(part) for part in command], start_new_session=True, **quiet, **options) as process:
        try:
            wait_for(lambda: when() or process.poll() is not None, f"{command[0]} to get under way", every=0.002)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGSTOP)
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGCONT)


@contextlib.contextmanager
def editor_open(root, gate, *arguments):
    """git waits for its editor during the block. `gate` is a path for the two to meet at."""
    os.mkfifo(gate)
    opened = gate.with_suffix(".open")
    editor = f"touch '{opened}'; cat '{gate}' >/dev/null; sed -i '1s/^$/Work/'"
    environment = {**os.environ, "GIT_EDITOR": editor, "GIT_SEQUENCE_EDITOR": editor}
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["git", *arguments], cwd=root, env=environment, **quiet) as git:
        try:
            wait_for(lambda: opened.exists() or git.poll() is not None, "git's editor")
            yield
        finally:
            if opened.exists():
                gate.write_text("")
    gate.unlink()
    opened.unlink(missing_ok=True)


def slow_rsync(source, destination, when):
    """Frozen after its deletions, while a large file holds up the others."""
    write(source / ".a large file", os.urandom(150_000))
    command = ["rsync", "-a", "--checksum", "--delete-before", "--bwlimit=300", f"{source}/", destination.name]
    return frozen(command, when, cwd=destination.parent)


class Person:
    def __init__(self, world, root, chance):
        self.world, self.root, self.chance = world, root, chance
        self.scope = HOME_KEY if root == world.home else root
        self.clock = None
        """The daemon's, once it has started."""
        (root / ".claude/commands").mkdir(parents=True, exist_ok=True)
        self.diary = []
        self._count = 0

    def fresh(self, word):
        self._count += 1
        return f"{word}{self._count}"

    def scratch(self):
        return self.world.base / self.fresh(f"scratch-{self.root.name}-")

    def pause(self):
        """In the middle of a step."""
        self.diary.append("  (a moment passes)")
        self.clock.let_pass(A_MOMENT)

    def rest(self):
        self.diary.append("  (a while passes)")
        self.clock.let_pass(A_WHILE)

    def perhaps_rest(self):
        if self.chance.random() < 0.5:
            self.rest()

    def run(self, *command, cwd=None):
        """Like a person's, a command may fail. Returns what it printed, or None if it did."""
        command = [str(part) for part in command]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run(command, cwd=cwd or self.root, env={**os.environ, "GIT_EDITOR": "true"}, **options)
        self.diary.append(f"  {' '.join(command)}{' (failed)' * bool(done.returncode)}")
        return None if done.returncode else done.stdout

    def git(self, *arguments, cwd=None):
        return self.run("git", *arguments, cwd=cwd)

    def commit(self, cwd=None):
        self.git("add", "-A", cwd=cwd)
        self.git("commit", "--allow-empty", "-m", self.fresh("Work "), cwd=cwd)


class Developer(Person):
    """In a repository with BMAD, Claude Code and configs of its own. Most of the files are required."""

    def __init__(self, world, root, chance):
        super().__init__(world, root, chance)
        write(root / ".gitignore", "*~\n.a large file\n")
        self.canary = write(root / "canary.json", "[1]\n")
        names = ("canary.json", "app.json", "deploy/site.yaml", "deploy/tool.toml")
        write(root / "healthd.toml", "".join(f'[[files]]\npath = "{name}"\n' for name in names))
        self.git("init", "-b", "main")
        self.commit()
        self.v3 = bmad.small_v3(root)
        write(root / "app.json", '{\n  "name": "shop",\n  "tags": [\n    "a"\n  ]\n}\n')
        write(root / "deploy/site.yaml", "name: shop\nhosts:\n  - one\n")
        write(root / "deploy/tool.toml", 'name = "shop"\nhosts = [\n  "one",\n]\n')
        write(root / "CLAUDE.md", bmad.prose("Rules") + "\n@docs/style.md\n")
        write(root / "docs/style.md", bmad.prose("Style"))
        write(root / ".mcp.json", json.dumps({"mcpServers": {"notes": {"command": "true"}}}, indent=2) + "\n")
        write(root / ".claude/settings.json", hook_settings('"$CLAUDE_PROJECT_DIR"/.claude/hooks/stop.sh'))
        write(root / ".claude/hooks/stop.sh", "#!/bin/sh\nexit 0\n").chmod(0o755)
        self.commit()

    def files(self, *patterns):
        patterns = patterns or ("app.json", "deploy/*.*ml", "CLAUDE.md", "docs/*.md", ".mcp.json", "*/personas/*.md")
        return sorted(path for pattern in patterns for path in self.root.glob(pattern))

    def file(self, *patterns):
        """One that is there. Where git has taken them all away, they are fetched back first."""
        if not self.files(*patterns):
            self.git("checkout", self.first_full_commit, "--", ".")
        return self.chance.choice(self.files(*patterns))

    def name(self, *patterns):
        return self.file(*patterns).relative_to(self.root)

    @property
    def first_full_commit(self):
        return self._commits("--reverse")[1]

    def revision(self):
        return self.chance.choice(self._commits("--all")[:-1])

    def branch(self):
        return self.chance.choice(self.world.git("branch", "--format=%(refname:lstrip=2)", cwd=self.root).splitlines())

    def edited(self, path):
        """The file's text with something more in it."""
        text, word = path.read_text(), self.fresh("note")
        if path.suffix == ".json":
            return json.dumps({word: self.chance.randrange(100), **json.loads(text)}, indent=2) + "\n"
        return {".yaml": f"{text}{word}: 1\n", ".toml": f"{text}{word} = 1\n"}.get(path.suffix, f"{text}\nA {word}.\n")

    def edit(self, path=None):
        path = path or self.file()
        self.diary.append(f"  edit {path.relative_to(self.root)}")
        path.write_text(self.edited(path))
        return path

    def _commits(self, order):
        return self.world.git("rev-list", "--topo-order", order, "HEAD", cwd=self.root).split()


class Tinkerer(Person):
    """In their home, where stow links Claude Code's files from one of three packages in a repository."""

    def __init__(self, world, chance):
        super().__init__(world, world.home, chance)
        self.dotfiles = world.home / "dotfiles"
        for package in "abc":
            folder = self.dotfiles / package / ".claude"
            write(folder / "settings.json", hook_settings(str(world.home / ".claude/hooks/stop.sh")))
            write(folder / "hooks/stop.sh", f"#!/bin/sh\necho {package}\n").chmod(0o755)
            write(folder / "CLAUDE.md", bmad.prose(package) + "\n@style.md\n")
            write(folder / "style.md", bmad.prose(f"Style {package}"))
        self.git("init", "-b", "main", cwd=self.dotfiles)
        self.commit(self.dotfiles)
        self.package = "a"
        self.stow("a")

    def stow(self, *arguments):
        assert self.run("stow", *arguments, cwd=self.dotfiles) is not None, "stow met a file that is not its own."

    def another_package(self):
        self.package = self.chance.choice([one for one in "abc" if one != self.package])
        return self.package
