"""`healthd memory proxy`."""

import os

import click

from healthd.cli.options import place_options, start_folder
from healthd.cli.output import say
from healthd.errors import HealthdError, describe
from healthd.redact import mask


@click.command("proxy", context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="[-- COMMAND...]", nargs=-1, type=click.UNPROCESSED)
@click.option("--url", default="", help="The address of an SSE or streamable HTTP server.")
@click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Sent with each request to --url.")
@click.option("--transport", type=click.Choice(["sse", "http"]), help="By default both are tried.")
@click.option("--profile", metavar="NAME", default="", help="By default, chosen by the server's tools.")
@place_options
def proxy(words: tuple[str, ...], url: str, headers: tuple[str, ...], transport: str | None, profile: str) -> None:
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
