import os
import sys
from dataclasses import asdict
from typing import Any

import click

from healthd.cli.common import can_ask, emit_json, open_session, place_options, say, start_folder, wants_json
from healthd.errors import HealthdError, describe
from healthd.model.wording import counted
from healthd.redact import mask, printable

_MOST_PREVIEWED = 50
_server_option = click.option("--server", metavar="NAME", default="", help="The server, where there are several.")


@click.group("memory")
@place_options
def command() -> None:
    """Keep an agent's memory working through its server's outages.

    \b
    Examples:
      healthd memory protect
      healthd memory status
    """


@command.command("add")
@click.argument("text")
@_server_option
def _add(text: str, server: str) -> None:
    """Store a text, or queue it if the server is down. `-` reads standard input.

    \b
    Examples:
      healthd memory add "Deploys go through staging first."
    """
    from healthd.app.memory import servers_of, status
    from healthd.memory import texts
    from healthd.memory.servers import choose_to_write

    if not (text := sys.stdin.read() if text == "-" else text).strip():
        raise click.BadParameter("There is nothing to store.", param_hint="TEXT")
    session = open_session()
    added = texts.add(session.workspace.scope, text, choose_to_write(servers_of(session), server))
    if wants_json():
        facts = {"id": added.id, "server": added.server.name, "outcome": "queued" if added.is_queued else "stored"}
        emit_json({**facts, "queued": status(session)["queued"], "steps": list(map(asdict, added.delivery.steps))})
    elif added.is_queued:
        say(printable(f"Queued for `{added.server.name}`, and safe on disk: {added.delivery.problem}."), "yellow")
    else:
        say(printable(f"Stored in `{added.server.name}`."), "green")


@command.command("search")
@click.argument("query")
@_server_option
def _search(query: str, server: str) -> None:
    """Search the server and the queue; in an outage, healthd's own record.

    \b
    Examples:
      healthd memory search staging
    """
    from healthd.app.memory import servers_of
    from healthd.memory import texts
    from healthd.memory.servers import choose

    session = open_session()
    scope, servers = session.workspace.scope, servers_of(session, server)
    choose(servers)
    servers = texts.worth_searching(scope, servers)
    found = [(one, texts.find(scope, one, query, scope.settings.memory.timeout)) for one in servers]
    results = [{"server": one.name, "text": mask(text)} for one, hits in found for text in hits.texts]
    notes = [f"The answer of `{one.name}` is partial: {hits.partial}." for one, hits in found if hits.partial]
    notes += [mask(hits.doubt) for _, hits in found if hits.doubt]
    if wants_json():
        partial, doubtful = any(hits.partial for _, hits in found), any(hits.doubt for _, hits in found)
        emit_json({"results": results, "partial": partial, "doubtful": doubtful, "notes": notes})
        return
    for line in [result["text"] for result in results] or ["Nothing was found."]:
        say(line)
    for note in notes:
        say(note, "yellow")


@command.command("sync")
@click.option("--no-import", is_flag=True, help="Leave out the BMAD fork's .ai/memory-fallback.json.")
@_server_option
def _sync(no_import: bool, server: str) -> int:
    """Deliver the queued writes, in order. Exits 1 if some still wait.

    \b
    Examples:
      healthd memory sync
    """
    from healthd.app.memory import sync

    return _show_sync(sync(open_session(), server, imports=not no_import))


@command.command("status")
def _status() -> None:
    """Say how each memory server was last found, and what waits for it.

    \b
    Examples:
      healthd memory status --json
    """
    from healthd.app.memory import status

    facts = status(open_session(lenient=True))
    if wants_json():
        emit_json(facts)
        return
    if not facts["servers"]:
        say("No memory server is configured here.")
    for one in facts["servers"]:
        notes = [one["state"], "protected" if one["protected"] else "not protected", f"{one['queued']:,} queued"]
        notes[-1] += f" since {one['oldest']}" if one["oldest"] else ""
        notes += [f"{one[name]:,} {name}" for name in ("held", "flagged") if one[name]]
        say(printable(f"{one['name']}: {', '.join(notes)}"), "green" if one["state"] == "up" else "yellow")
        for line in filter(None, (one["address"], one["problem"])):
            say(f"  {printable(line)}")


@command.command("protect")
@click.option("--remove", is_flag=True, help="Let the agents talk to their servers directly again.")
@_server_option
def _protect(remove: bool, server: str) -> int:
    """Route the agents' memory entries through the proxy. Files that teammates share are not changed.

    \b
    Examples:
      healthd memory protect
      healthd memory protect --remove
    """
    from healthd.app.memory_protect import protect
    from healthd.cli.render import show_changes

    session = open_session()
    actions = protect(session, server, remove=remove)
    is_changed = any(action.outcome == "applied" for action in actions)
    ending = "Restart the agent for this to count." if is_changed else "Nothing was changed."
    show_changes(session.root, actions, ending)
    return int(any(action.outcome == "failed" for action in actions))


@command.command("rebuild")
@click.option("--yes", "-y", is_flag=True, help="Carry it out. Without a terminal, the default is a preview.")
@click.option("--dry-run", is_flag=True, help="Only preview.")
@click.option("--forget", is_flag=True, help="Instead, delete healthd's record: the server was emptied on purpose.")
@_server_option
def _rebuild(yes: bool, dry_run: bool, forget: bool, server: str) -> int:
    """Salvage a server's damaged file, and write back what it has lost.

    \b
    Examples:
      healthd memory rebuild
      healthd memory rebuild --yes
    """
    from fallbacks.values import strings_in
    from healthd.app import memory_rebuild
    from healthd.app.memory import servers_of
    from healthd.cli.render import show_actions
    from healthd.memory.servers import choose

    session = open_session()
    chosen = choose(servers_of(session), server)
    plan = memory_rebuild.Rebuild() if forget else memory_rebuild.preview(session.workspace.scope, chosen)
    file = str(plan.change.path) if plan.change else None
    writes = [{"tool": call.tool, "summary": mask(" | ".join(strings_in(call.arguments)))} for call in plan.writes]
    lines = ["Delete healthd's record of earlier writes. This cannot be undone."] if forget else []
    lines += [f"Salvage {file}."] if file else []
    lines += [f"  Beyond saving: {line}" for line in plan.lost]
    lines += [f"Write back, by {one['tool']}: {one['summary'][:400]}" for one in writes[:_MOST_PREVIEWED]]
    lines += [f"And {len(writes) - _MOST_PREVIEWED:,} more."] if len(writes) > _MOST_PREVIEWED else []
    lines += ["`healthd undo` does not take back what is written to the server."] if writes else []
    for line in () if wants_json() else lines or ["The server has all that healthd knows of."]:
        say(printable(line))
    may_ask = can_ask() and not wants_json()
    goes_ahead = bool(lines) and not dry_run and (yes or (may_ask and click.confirm("Do it?", err=True)))
    if goes_ahead and forget:
        memory_rebuild.forget(session, chosen)
    elif goes_ahead:
        memory_rebuild.carry_out(session, chosen, plan)
    if wants_json():
        facts = {"server": chosen.name, "applied": goes_ahead, "file": file, "lost": plan.lost, "writes": writes}
        emit_json({**facts, "refused": plan.refused, "actions": [action.model_dump() for action in plan.actions]})
    elif lines:
        show_actions(plan.actions)
        for line in [f"Refused: {one}" for one in plan.refused]:
            say(printable(line), "yellow")
        say("Done." if goes_ahead else "Nothing was changed. Add --yes to carry it out.")
    return int(bool(plan.refused))


@command.command("proxy", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--url", default="", help="The address of an SSE or streamable HTTP server.")
@click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Sent with each request to --url.")
@click.option("--transport", type=click.Choice(["sse", "http"]), help="By default both are tried.")
@click.option("--profile", metavar="NAME", default="", help="By default, chosen by the server's tools.")
@place_options
def _proxy(words: tuple[str, ...], url: str, headers: tuple[str, ...], transport: str | None, profile: str) -> None:
    """Be an MCP server on stdio, in front of a memory server, and queue its writes in an outage.

    \b
    Examples:
      healthd memory proxy -- npx -y @modelcontextprotocol/server-memory
      healthd memory proxy --url http://localhost:8765/mcp/my-agent/sse/me
    """
    if bool(words) == bool(url):
        raise click.UsageError("Give either a command after --, or --url.")
    if url and not url.startswith(("http://", "https://")):
        raise click.BadParameter("It must begin with http:// or https://.", param_hint="--url")
    if not all(":" in header for header in headers):
        raise click.BadParameter("Write it as 'Name: value'.", param_hint="--header")
    try:
        from healthd.memory.proxy.start import prepare

        proxy = prepare(start_folder(), words, url, headers, transport or "", profile)
    except Exception as error:
        if not words or (isinstance(error, HealthdError) and error.code == "no_such_profile"):
            raise
        say(f"healthd: the proxy cannot start, so the server runs unprotected. {mask(describe(error))}", error=True)
        os.execvp(words[0], words)
    proxy.serve()


@command.group("queue")
@place_options
def _queue() -> None:
    """Inspect the writes that wait, were held back, or are in doubt.

    \b
    Examples:
      healthd memory queue list
    """


@_queue.command("list")
@_server_option
def _list(server: str) -> None:
    """List the queued, held and flagged writes.

    \b
    Examples:
      healthd memory queue list --json
    """
    from healthd.app.memory import entries

    found = entries(open_session(lenient=True), server)
    if wants_json():
        emit_json({"entries": found})
        return
    for one in found:
        head = f"{one['id']}  {one['state']}  {one['at']}  {one['server']}"
        say(printable(f"{head}  {one['tool'] or 'add'}: {one['summary']}"))
        if one["reason"]:
            say(f"  {printable(one['reason'])}", "yellow")
    if not found:
        say("The queue is empty.")


@_queue.command("retry")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--to", metavar="NAME", default="", help="Move the writes, waiting ones too, to this other server.")
@_server_option
def _retry(ids: tuple[str, ...], to: str, server: str) -> int:
    """Send held writes after all, even if their target has changed. By default all of them.

    \b
    Examples:
      healthd memory queue retry 3fa29c01b7de
    """
    from healthd.app.memory import retry, sync

    if to and not (ids or server):
        raise click.UsageError("With --to, name the entries, or the --server that they wait for.")
    session = open_session()
    retried = retry(session, ids, server, to)
    return _show_sync({**sync(session, to or server, imports=False), "retried": retried})


@_queue.command("drop")
@click.argument("ids", metavar="[ID]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Drop every held write, and clear every flag.")
@_server_option
def _drop(ids: tuple[str, ...], everything: bool, server: str) -> None:
    """Give up writes for good. This cannot be undone.

    \b
    Examples:
      healthd memory queue drop 3fa29c01b7de
    """
    from healthd.app.memory import drop

    if bool(ids) == everything:
        raise click.UsageError("Name the entries, or give --all.")
    dropped = drop(open_session(lenient=True), ids, server)
    if wants_json():
        emit_json({"dropped": dropped})
    else:
        say(f"Dropped {counted(dropped, 'write')}.")


def _show_sync(facts: dict[str, Any]) -> int:
    if wants_json():
        emit_json(facts)
    else:
        imported = f"Imported {counted(facts['imported'], 'text')}. " * bool(facts["imported"])
        say(f"{imported}Delivered {counted(facts['delivered'], 'write')}; {facts['queued']:,} still queued.")
        for problem in facts["problems"]:
            say(printable(problem), "yellow")
        if facts["held"] or facts["flagged"]:
            say(f"{facts['held']:,} held, {facts['flagged']:,} flagged: see `healthd memory queue list`.", "yellow")
    return int(bool(facts["queued"] or facts["problems"]))
