"""BMAD workspaces: a small one written here, and real installs."""

import shutil
import subprocess
from types import SimpleNamespace

from tests.support.needs import cached, npm_install, shared
from tests.support.world import write

V4, V6 = "4.44.3", "6.12.0"
PERSONAS = {"analyst": "Analyst", "pm": "Product Manager", "po": "Product Owner", "dev.ide": "Developer", "sm": "Coach"}
STATE = """# Session

```yaml
session_metadata:
  id: "a1b2"
  turns: 14
active_workflow_context:
  persona: pm
  notes: ["scope agreed", "budget open"]
```

Written by the orchestrator.
"""


def prose(title, paragraphs=12):
    return f"# {title}\n" + "".join(
        f"\n## Part {n}\n\nWhat {title} does in step {n}, café included.\n" for n in range(paragraphs)
    )


def small_v3(root):
    base = root / "bmad-agent"
    config = (
        "# Agents\n\n## Data Resolution\n\nagent-root: (project-root)/bmad-agent\npersonas: (agent-root)/personas\n"
    )
    for number, (name, title) in enumerate(PERSONAS.items()):
        config += f'\n## Title: {title}\n\n- Name: Agent{number}\n- Persona: "{name}.md"\n- Tasks:\n'
        config += "  - [Plan](write-plan.md)\n  - [Think](In Its Memory Already)\n  - [Brief](templates#brief)\n"
        config += "  - [Done](checklists#done)\n"
        write(base / f"personas/{name}.md", prose(title))
    for name in ("tasks/write-plan", "tasks/unused", "templates/brief", "checklists/done"):
        write(base / f"{name}.md", prose(name))
    return SimpleNamespace(
        root=root,
        base=base,
        config=write(base / "ide-bmad-orchestrator.cfg.md", config),
        pm=base / "personas/pm.md",
        po=base / "personas/po.md",
        task=base / "tasks/write-plan.md",
        unused=base / "tasks/unused.md",
        state=write(root / ".ai/orchestrator-state.md", STATE),
    )


def installer(version, folder):
    """The command that installs this version into `folder`."""
    program = [npm_install(f"bmad-method@{version}") / ".bin/bmad-method", "install"]
    if version.startswith("4"):
        return [*program, "-f", "-d", folder, "-i", "claude-code"]
    return [
        *program,
        "--directory",
        folder,
        "--modules",
        "bmm",
        "--tools",
        "claude-code",
        "--yes",
        "--user-name",
        "Dev",
    ]


def real(version, root):
    """Copy a real install to `root`. `version` is "3", or one that npm has."""

    def install(folder):
        subprocess.run(
            installer(version, folder), cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=True
        )

    source = shared("workspaces/bmad-v3") if version == "3" else cached(f"bmad-{version}", install)
    shutil.copytree(source, root, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder in [root, *filter(lambda path: path.is_dir(), root.rglob("*"))]:
        folder.chmod(0o755)
    return root
