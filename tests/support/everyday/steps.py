"""What people do all day. No step leaves damage behind, so healthd has nothing to change in any sequence of them."""

import contextlib
import shutil

from tests.support.everyday.person import editor_open, slow_rsync
from tests.support.world import write

IN_A_PROJECT, AT_HOME = [], []
PERSONAS = "*/personas/*.md"


def step(*lists):
    def add(function):
        for steps in lists or [IN_A_PROJECT]:
            steps.append(function)
        return function

    return add


# Editors


@step()
def save_in_place(me):
    me.edit()


@step()
def save_slowly(me):
    path = me.file()
    text = me.edited(path)
    with path.open("w") as file:
        for part in ("", text[: len(text) // 2]):
            file.write(part)
            file.flush()
            me.rest()
        file.write(text[len(text) // 2 :])


@step()
def save_by_renaming_over(me):
    path = me.file()
    draft = write(path.with_name(f"{path.name}.tmp"), me.edited(path))
    me.perhaps_rest()
    draft.replace(path)


@step()
def save_after_renaming_away(me):
    path = me.file()
    text = me.edited(path)
    backup = path.replace(path.with_name(path.name + me.chance.choice(["~", "___jb_old___", ".bak"])))
    me.pause()
    path.write_text(text)
    backup.unlink()


@step()
def save_after_deleting(me):
    path = me.file()
    text = me.edited(path)
    with me.clock.stopped():
        path.unlink()
        path.write_text(text)


@step()
def save_in_vim(me):
    copying = me.chance.choice(["yes", "no"])
    commands = (f"set writebackup backupskip= backupcopy={copying}", "$put ='More.'", "wq")
    me.run("vim", "-u", "NONE", "-i", "NONE", "-Nes", *(f"+{one}" for one in commands), me.file("CLAUDE.md", PERSONAS))


@step()
def save_with_sed(me):
    me.run("sed", "-i", "s/does/does well/", me.file("CLAUDE.md", PERSONAS))


@step()
def autosave_without_the_last_lines(me):
    path = me.file("app.json", ".mcp.json")
    text, lines = me.edited(path), path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[: -me.chance.randint(1, 3)]))
    me.rest()
    path.write_text(text)


@step()
def autosave_while_typing(me):
    path = me.file("app.json", ".mcp.json")
    text = me.edited(path)
    first, typed, rest = text.split("\n", 2)
    for length in sorted(me.chance.sample(range(3, len(typed)), 2)):
        path.write_text(f"{first}\n{typed[:length]}\n{rest}")
        me.pause()
    path.write_text(text)


@step()
def cut_most_of_a_text(me):
    path = me.file("CLAUDE.md", PERSONAS)
    text = path.read_text()
    path.write_text(text[: text.index("\n") + 1])
    me.rest()
    path.write_text(text)


# Moves


def _rename_in_config(config, old, new):
    if config.exists():
        config.write_text(config.read_text().replace(f'"{old.name}"', f'"{new.name}"'))


@step()
def rename_a_persona(me):
    old = me.file(PERSONAS)
    new = old.rename(old.with_name(me.fresh("role") + ".md"))
    me.rest()
    _rename_in_config(me.v3.config, old, new)
    me.perhaps_rest()
    me.commit()


@step()
def move_a_file_away_and_back(me):
    path = me.file()
    aside = path.rename(me.root / me.fresh("aside"))
    me.rest()
    aside.rename(path)


@step()
def edit_and_move_at_once(me):
    path = me.edit()
    aside = path.rename(path.with_name(me.fresh("aside")))
    me.rest()
    aside.rename(path)


@step()
def move_a_folder_away_and_back(me):
    folder = me.file(PERSONAS, "deploy/*.*ml").parent
    aside = folder.rename(me.scratch())
    me.rest()
    aside.rename(folder)


@step()
def write_a_command_and_delete_it(me):
    path = write(me.root / ".claude/commands" / f"{me.fresh('try')}.md", "Try this.\n")
    me.rest()
    path.unlink()


@step()
def rsync_a_new_release(me):
    old, release = me.file(PERSONAS), me.scratch()
    shutil.copytree(me.v3.base, release)
    new = (release / "personas" / old.name).rename(release / "personas" / f"{me.fresh('role')}.md")
    _rename_in_config(release / me.v3.config.name, old, new)
    with slow_rsync(release, me.v3.base, lambda: not old.exists()):
        me.rest()
    me.commit()


# git


def _finish(me, command):
    """Look at any conflict for a while, then settle it or give up."""
    for _ in range(20):
        if not me.git("ls-files", "--unmerged"):
            break
        me.rest()
        if command != "stash" and me.chance.random() < 0.3:
            me.git(command, "--abort")
        else:
            me.git("restore", "--source=HEAD", "--staged", "--worktree", ".")
            if command != "stash" and me.git(command, "--continue") is None and not me.git("ls-files", "--unmerged"):
                me.git(command, "--skip")
    if me.git("ls-files", "--unmerged"):
        me.git("reset", "--hard")
    if command != "stash":
        me.git(command, "--quit")


def _on_a_branch(me):
    """Work that the present branch lacks."""
    me.commit()
    branch = me.fresh("topic")
    me.git("switch", "-c", branch)
    me.edit()
    me.git("rm", "-f", me.name())
    me.commit()
    me.perhaps_rest()
    me.git("checkout", "-")
    return branch


@step()
def git_commit(me):
    me.edit()
    me.commit()


@step()
def git_commit_amend(me):
    me.edit()
    me.git("commit", "-a", "--amend", "--no-edit")


@step()
def git_commit_a_deletion_in_the_editor(me):
    me.commit()
    path = me.file()
    # One command line. Until git has started, this is a plain `rm`.
    with contextlib.ExitStack() as editor:
        with me.clock.stopped():
            path.unlink()
            editor.enter_context(editor_open(me.root, me.scratch(), "commit", "-a"))
        me.rest()


@step()
def git_status_diff_and_log(me):
    for command in ("status", "diff", "log"):
        me.git(command)


@step()
def git_add_and_unstage(me):
    path = me.edit()
    me.git("add", path)
    me.perhaps_rest()
    me.git("restore", "--staged", path)


@step()
def git_rm(me):
    me.git("rm", "-f", me.name())


@step()
def git_rm_and_unstage(me):
    name = me.name()
    me.git("rm", "-f", name)
    me.perhaps_rest()
    me.git(*me.chance.choice([("reset", "--"), ("restore", "--staged")]), name)


@step()
def git_rm_cached(me):
    name = me.name()
    me.git("rm", "--cached", "-f", name)
    me.perhaps_rest()
    me.git("add", name)


@step()
def git_mv(me):
    old = me.file(PERSONAS)
    new = old.with_name(me.fresh("role") + ".md")
    if me.git("mv", old, new) is not None:
        me.perhaps_rest()
        _rename_in_config(me.v3.config, old, new)


@step()
def git_stash_and_pop(me):
    me.git("rm", "-f", me.name())
    me.edit()
    me.git("stash", *me.chance.choice([(), ("-u",), ("--keep-index",)]))
    me.perhaps_rest()
    me.git("stash", me.chance.choice(["pop", "apply"]))
    _finish(me, "stash")


@step()
def git_stash_and_drop(me):
    me.edit()
    me.git("stash")
    me.perhaps_rest()
    me.git("stash", "drop")


@step()
def git_rebase_with_autostash(me):
    branch = _on_a_branch(me)
    old = me.file(PERSONAS)
    me.git("mv", old, old.with_name(me.fresh("role") + ".md"))
    me.git("rebase", "--autostash", branch)
    _finish(me, "rebase")


@step()
def git_rebase_interactively(me):
    me.git("rm", "-f", me.name())
    me.commit()
    me.edit()
    me.commit()
    with editor_open(me.root, me.scratch(), "rebase", "-i", "--force-rebase", "HEAD~2"):
        me.rest()
    _finish(me, "rebase")


@step()
def git_reset_a_deletion(me):
    me.commit()
    me.git("rm", "-f", me.name())
    me.commit()
    me.perhaps_rest()
    me.git("reset", me.chance.choice(["--mixed", "--mixed", "--soft", "--keep"]), "HEAD~1")


@step()
def git_reset_hard(me):
    me.edit()
    me.perhaps_rest()
    me.git("reset", "--hard", me.chance.choice(["HEAD", me.revision(), me.first_full_commit]))


@step()
def git_discard_a_long_draft(me):
    path = me.file("CLAUDE.md", PERSONAS)
    path.write_text(path.read_text() + "".join(f"\nA {me.fresh('thought')} on all this.\n" for _ in range(150)))
    me.rest()
    me.git(*me.chance.choice([("restore", path), ("checkout", "--", path), ("stash",), ("reset", "--hard")]))


@step()
def git_restore_from_a_revision(me):
    me.git("restore", f"--source={me.revision()}", ".")
    if me.chance.random() < 0.5:
        me.git("status")


@step()
def git_restore_from_before_the_file(me):
    me.commit()
    me.git("restore", f"--source={me.first_full_commit}~", me.name())
    if me.chance.random() < 0.5:
        me.git("status")


@step()
def git_checkout_a_file(me):
    me.git("checkout", me.revision(), "--", me.name())


@step()
def git_switch(me):
    me.git("switch", me.chance.choice([_on_a_branch, type(me).branch])(me))


@step()
def git_look_at_an_old_commit(me):
    if me.git("checkout", "--detach", me.revision()) is not None:
        me.rest()
        me.git("checkout", "-")


@step()
def git_merge(me):
    branch = _on_a_branch(me)
    me.edit()
    me.commit()
    me.git("merge", me.chance.choice(["--no-ff", "--squash", "--no-commit"]), branch)
    _finish(me, "merge")
    me.commit()


@step()
def git_merge_with_a_conflict(me):
    path, branch = me.file(), me.fresh("topic")
    me.commit()
    for switch in (("-c", branch), ("-",)):
        me.git("switch", *switch)
        me.edit(path)
        me.commit()
    me.git("merge", branch)
    _finish(me, "merge")


@step()
def git_cherry_pick(me):
    me.git("cherry-pick", _on_a_branch(me))
    _finish(me, "cherry-pick")


@step()
def git_revert(me):
    me.commit()
    me.git("rm", "-f", me.name())
    me.commit()
    for _ in range(2):
        me.git("revert", "--no-edit", "HEAD")
        me.perhaps_rest()


@step()
def git_pull(me):
    me.commit()
    theirs = me.scratch()
    me.git("clone", ".", theirs)
    me.git("rm", me.name(), cwd=theirs)
    me.commit(theirs)
    me.edit()
    me.git("pull", "--rebase", "--autostash", theirs, "HEAD")
    _finish(me, "stash")


@step()
def git_am(me):
    patch = write(me.scratch(), me.git("format-patch", "-1", "--stdout", _on_a_branch(me)))
    me.git("am", patch)
    me.git("am", "--quit")


@step()
def git_clean(me):
    me.git("add", "-A")
    write(me.root / ".claude/commands" / f"{me.fresh('draft')}.md", "Not worth keeping.\n")
    me.rest()
    me.git("clean", "-fd")


@step()
def git_bisect(me):
    me.commit()
    me.git("bisect", "start", "HEAD", me.first_full_commit)
    me.rest()
    me.git("bisect", me.chance.choice(["good", "bad"]))
    me.perhaps_rest()
    me.git("bisect", "reset")


@step()
def git_sparse_checkout(me):
    me.git("sparse-checkout", "set", "--no-cone", "/*", f"!/{me.name()}")
    me.rest()
    me.git("sparse-checkout", "disable")


@step()
def git_worktree(me):
    folder = me.scratch()
    me.git("worktree", "add", "--detach", folder)
    me.rest()
    me.git("worktree", "remove", "--force", folder)


@step()
def git_gc(me):
    me.git("gc", "--quiet")


# Dotfiles


@step(AT_HOME)
def stow_another_package(me):
    me.stow("-D", me.package)
    me.pause()
    me.stow(*me.chance.choice([(), ("--no-folding",)]), me.another_package())


@step(AT_HOME)
def stow_both_at_once(me):
    me.stow("-D", me.package, "-S", me.another_package())


@step(AT_HOME)
def stow_again(me):
    me.stow("-R", me.package)


@step(AT_HOME)
def relink_by_hand(me):
    link = me.chance.choice(sorted(path for path in (me.root / ".claude").rglob("*") if path.is_symlink()))
    target = link.readlink()
    link.unlink()
    me.pause()
    link.symlink_to(target)


@step(AT_HOME)
def edit_through_a_link(me):
    with (me.root / ".claude/style.md").open("a") as file:
        file.write(f"\nA {me.fresh('rule')}.\n")
    me.commit(me.dotfiles)


@step(AT_HOME)
def git_rm_behind_a_link(me):
    me.git("rm", f"{me.package}/.claude/style.md", cwd=me.dotfiles)
    me.rest()
    me.git("reset", "--hard", cwd=me.dotfiles)


@step(AT_HOME)
def rsync_behind_a_link(me):
    package, copy = me.dotfiles / me.package, me.scratch()
    shutil.copytree(package, copy)
    (copy / ".claude/style.md").unlink()
    write(copy / ".claude/CLAUDE.md", (package / ".claude/CLAUDE.md").read_text().replace("@style.md", "No style."))
    with slow_rsync(copy, package, lambda: not (package / ".claude/style.md").exists()):
        me.rest()
    (package / ".a large file").unlink()
    me.rest()
    me.git("restore", ".", cwd=me.dotfiles)
