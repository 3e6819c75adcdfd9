"""`yologate mcp`: the user's MCP servers, and their trust."""

import json
from typing import BinaryIO

import click

from yologate.features.mcp import commands
from yologate.features.mcp.wording import state_words, tool_words, tools_by_claim, trust_words
from yologate.frontends.cli.options import json_option
from yologate.frontends.cli.output import print_json, show
from yologate.frontends.cli.startup import Application, connected
from yologate.platform.conventions import END_OF_INPUT_KEYS
from yologate.protocol.errors import YologateError
from yologate.protocol.link import Link
from yologate.text.formatting import one_line
from yologate.text.translation import tr


@click.group(invoke_without_command=True)
@click.pass_context
def mcp(context: click.Context) -> None:
    """MCP servers: add them, see their tools, and trust them."""
    if context.invoked_subcommand is None:
        context.invoke(list_)


def _show_server(server: commands.McpServer) -> None:
    show(f"{server.name}: {state_words(server)}, {trust_words(server)}", bold=True)
    if server.where:
        show(f"  {one_line(server.where)}", dim=True)


def _show_tools(server: commands.McpServer) -> None:
    _show_server(server)
    for heading, tools in tools_by_claim(server):
        show(f"\n{heading}", bold=True)
        for tool in tools:
            show(f"  {tool_words(tool)}", "yellow" if tool.trust == "changed" else None)


def _inspected(link: Link, name: str) -> commands.McpServer:
    server = link.send(commands.InspectMcpServer(name)).result()
    if server.state != "running":
        raise YologateError(tr("The MCP server {name} failed: {cause}", name=server.name, cause=server.error))
    return server


@mcp.command("list")
@json_option
@click.pass_obj
def list_(app: Application, as_json: bool) -> None:
    """Each server, without starting any."""
    with connected(app) as link:
        listing = link.send(commands.ListMcpServers()).result()
    if listing.mistake:
        raise YologateError(listing.mistake)
    if as_json:
        print_json(listing)
        return
    for server in listing.servers:
        _show_server(server)
        if server.error:
            show(f"  {one_line(server.error)}", "red")
    if not listing.servers:
        show(tr("No MCP server is set up in {path}.", path=listing.file))


@mcp.command()
@click.argument("name")
@json_option
@click.pass_obj
def tools(app: Application, name: str, as_json: bool) -> None:
    """Start a server, and list its tools."""
    with connected(app) as link:
        server = _inspected(link, name)
    print_json(server) if as_json else _show_tools(server)


@mcp.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first.")
@click.pass_obj
def trust(app: Application, name: str, yes: bool) -> None:
    """Show a server's tools, and trust what they say of themselves."""
    with connected(app) as link:
        _show_tools(server := _inspected(link, name))
        if not yes:
            click.confirm("\n" + tr("Trust {name}?", name=server.name), abort=True)
        link.send(commands.TrustMcpServer(server.name, server.digest)).result()
    show(tr("{name} is trusted, for as long as it stays the same.", name=server.name))


@mcp.command()
@click.argument("name")
@click.pass_obj
def distrust(app: Application, name: str) -> None:
    """Have all of a server's tools ask again."""
    with connected(app) as link:
        link.send(commands.DistrustMcpServer(name)).result()
    show(tr("All of the tools of {name} ask.", name=name))


@mcp.command()
@click.argument("file", type=click.File("rb"), default="-")
@click.pass_obj
def add(app: Application, file: BinaryIO) -> None:
    """Add the servers of some mcpServers JSON, from a file or from standard input."""
    if file.isatty():
        show(tr("Paste the JSON, then press {keys}.", keys=END_OF_INPUT_KEYS), err=True)
    data = file.read(2 * commands.MAX_JSON)
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise YologateError(tr("It is not valid JSON: {cause}", cause=error)) from None
    with connected(app) as link:
        for name in link.send(commands.AddMcpServers(text)).result():
            show(tr("Added {name}. Its tools ask until you trust it, with `yologate mcp trust`.", name=name))


@mcp.command()
@click.argument("name")
@click.pass_obj
def remove(app: Application, name: str) -> None:
    """Take a server out of the file, and end it."""
    with connected(app) as link:
        link.send(commands.RemoveMcpServer(name)).result()
    show(tr("Removed {name}.", name=name))
