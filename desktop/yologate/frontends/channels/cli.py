"""`yologate channel`: the chat channels, for a machine with no display."""

import queue
import sys
import time

import click
from msgspec.structs import replace

from yologate.frontends.channels import commands
from yologate.frontends.channels.commands import ChannelState
from yologate.frontends.channels.registry import CHANNELS
from yologate.frontends.channels.settings import ChannelName, ChannelSettings
from yologate.frontends.cli.options import json_option
from yologate.frontends.cli.output import print_json, show
from yologate.frontends.cli.startup import Application, answer_to, connected
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Changed, Closing, Event, Reset
from yologate.protocol.link import Link
from yologate.text.formatting import one_line
from yologate.text.translation import tr

name_argument = click.argument("name", type=click.Choice(list(CHANNELS), case_sensitive=False))


@click.group()
def channel() -> None:
    """Set up Feishu or Lark, DingTalk and Telegram."""


def _state(link: Link, name: ChannelName) -> ChannelState:
    return next(it for it in link.send(commands.ListChannels()).result() if it.name == name)


def _show_state(state: ChannelState) -> None:
    show(f"{state.name}: {state.detail}", "red" if state.status == "down" else None)
    if state.owner is not None:
        show("  " + (tr("Paired with {name}.", name=one_line(state.owner)) if state.owner else tr("Paired.")))
        show("  " + tr("Conversations: {ids}", ids=", ".join(state.conversations)))
    elif state.settings:
        show("  " + tr("Not paired.") + " " + tr("Run: {command}", command=f"yologate channel pair {state.name}"))


@channel.command("list")
@json_option
@click.pass_obj
def list_(app: Application, as_json: bool) -> None:
    """Each channel's state, owner and conversations."""
    states = answer_to(commands.ListChannels(), app)
    if as_json:
        print_json({"channels": states})
    for state in () if as_json else states:
        _show_state(state)


def _ask_for(state: ChannelState, settings: ChannelSettings) -> tuple[ChannelSettings, str]:
    guide = state.guide
    for number, step in enumerate(guide.steps, 1):
        show(f"{number}. {step}")
    if guide.app_id_name and not settings.app_id:
        settings = replace(settings, app_id=click.prompt(guide.app_id_name))
    prompt = f"{guide.secret_name} ({tr('Empty keeps the stored secret')})"
    return settings, click.prompt(prompt, default="", hide_input=True, show_default=False)


@channel.command()
@name_argument
@click.option("--app-id", help="Feishu's App ID, or DingTalk's Client ID.")
@click.option("--base-url", help="For Lark: https://open.larksuite.com")
@click.option("--card-template", help="DingTalk shows buttons only with one.")
@click.option("--every-request/--own-requests", default=None, help="Send the direct chat other conversations' too.")
@click.option("--secret-stdin", is_flag=True, help="Read the secret from standard input.")
@click.pass_obj
def add(app: Application, /, name: ChannelName, secret_stdin: bool, **given: str | bool | None) -> None:
    """Set one up, or change it. With no keyring, start Yologate with the secret in YOLOGATE_<NAME>_SECRET."""
    with connected(app) as link:
        state = _state(link, name)
        settings = replace(
            state.settings or ChannelSettings(), **{key: it for key, it in given.items() if it is not None}
        )
        secret = sys.stdin.buffer.readline(10_000).decode("utf-8-sig", "replace") if secret_stdin else ""
        if not secret_stdin and sys.stdin.isatty():
            settings, secret = _ask_for(state, settings)
        bot = link.send(commands.SetUpChannel(name, settings, secret)).result()
        show(tr("It works. The bot is {name}.", name=one_line(bot)))
        _show_state(_state(link, name))


@channel.command()
@name_argument
@click.pass_obj
def test(app: Application, name: ChannelName) -> None:
    """Have the vendor check the stored credentials."""
    with connected(app) as link:
        state = _state(link, name)
        if state.settings is None:
            raise YologateError(f"{state.guide.label}: {state.detail}")
        bot = link.send(commands.TryChannel(name, state.settings)).result()
    show(tr("It works. The bot is {name}.", name=one_line(bot)))


@channel.command()
@name_argument
@click.pass_obj
def pair(app: Application, name: ChannelName) -> None:
    """Show a pairing code, and wait for it to be sent to the bot. The tray app or `serve` must be running."""
    _show_code(app, commands.PairChannel(name), tr("Send this code to the bot, in a direct chat, within five minutes:"))


@channel.command()
@name_argument
@click.argument("person")
@click.pass_obj
def invite(app: Application, name: ChannelName, person: str) -> None:
    """Show a code with which PERSON lets the assistant send them messages. They are never obeyed."""
    how = tr("Have them send this code to the bot, in a direct chat, within five minutes:")
    _show_code(app, commands.InviteToChannel(name, person), how)


def _show_code(app: Application, command: commands.PairChannel | commands.InviteToChannel, how: str) -> None:
    happened: queue.Queue[Event] = queue.Queue()
    with connected(app) as link:
        link.watch(lambda event: happened.put(event) if isinstance(event, Changed | Closing | Reset) else None, "")
        pairing = link.send(command).result()
        show(how)
        show(pairing.code, bold=True)
        while (state := _state(link, command.name)).is_pairing:
            try:
                happened.get(timeout=max(0, pairing.expires - time.time()))
            except queue.Empty:
                break
    if not state.was_code_taken:
        raise YologateError(tr("The code has expired, or too many wrong ones were sent. Get a new one."))
    _show_state(state)


@channel.command()
@name_argument
@click.pass_obj
def unpair(app: Application, name: ChannelName) -> None:
    """Obey nobody there. The conversations stay, in safe mode."""
    with connected(app) as link:
        link.send(commands.UnpairChannel(name)).result()
        _show_state(_state(link, name))


@channel.command()
@name_argument
@click.pass_obj
def remove(app: Application, name: ChannelName) -> None:
    """Unpair it, and forget its settings and secret."""
    with connected(app) as link:
        link.send(commands.RemoveChannel(name)).result()
        _show_state(_state(link, name))
