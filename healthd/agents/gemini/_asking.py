"""Ask Gemini CLI about a copy. It reads and judges its files even for `--version`, and starts nothing."""

import json
import re
from typing import Any

from healthd.key_tables import replies
from healthd.model import Complaint, Effect
from healthd.system.sandbox import Output, Sandbox

_REFUSED = 52
_VARIABLE = r"\$\{?\w"
_MOST_ROUNDS = 3


def ask_of_settings(sandbox: Sandbox, settings: Any) -> list[Complaint]:
    copy, found = settings, list[Complaint]()
    # It names only five faults.
    for _ in range(_MOST_ROUNDS):
        if (output := _start(sandbox, "settings.json", copy)).status:
            return [_refusal(settings, output)]
        for dotted, said in re.findall(r"(?m)^Error in: (.*)\n +(.*)", output.err):
            found += _complaints(settings, "" if dotted == "(root)" else dotted, said)
        if not re.search(r"\.\.\.and \d+ more error", output.err):
            break
        copy = replies.without(copy, *(one.key for one in found))
    return found


def ask_of_trusted_folders(sandbox: Sandbox, folders: Any) -> list[Complaint]:
    output = _start(sandbox, "trustedFolders.json", folders)
    if found := re.search(r'for path "(.*)"\. Possible values are: (.*)\.', output.err):
        return [replies.complaint(folders, (found[1],), "", Effect.STOPS, found[2].split(", "))]
    return [_refusal(folders, output)] if output.status else []


def _start(sandbox: Sandbox, name: str, document: Any) -> Output:
    sandbox.write(sandbox.home / ".gemini" / name, json.dumps(document))
    output = sandbox.run("--version", variables={"GEMINI_CLI_NO_RELAUNCH": "true"})
    if output.status != _REFUSED and (output.status or not re.search(r"\d+\.\d+", output.out)):
        raise replies.no_answer(output)
    return output


def _refusal(document: Any, output: Output) -> Complaint:
    said = re.search(r"Error in .*?\.json: (.*)", output.err)
    if said is None:
        raise replies.no_answer(output)
    return replies.complaint(document, (), said[1], Effect.STOPS)


def _complaints(settings: Any, dotted: str, said: str) -> list[Complaint]:
    key = replies.key_in(settings, dotted)
    if said.startswith("Unrecognized key"):
        problem = "is not a setting that Gemini CLI knows"
        return [Complaint((*key, name), problem, Effect.WARNS) for name in re.findall(r"'([^']*)'", said)]
    effect = Effect.UNSURE if replies.has_variable(settings, key, _VARIABLE) else Effect.WARNS
    choices = re.findall(r"'([^']*)'", said.partition(", received")[0]) if "enum value" in said else []
    return [replies.complaint(settings, key, said, effect, choices)]
