"""The commands and their options."""

import contextlib
import os
import secrets
import sys
import threading

import click

from yologate.config.settings_file import load_settings
from yologate.frontends.cli import reports, review
from yologate.frontends.cli.chat import TerminalChat
from yologate.frontends.cli.chat_json import JsonChatFormat
from yologate.frontends.cli.chat_text import TextChatFormat
from yologate.frontends.cli.check import check_lines, check_phrase, command_checker
from yologate.frontends.cli.exec_command import execute
from yologate.frontends.cli.options import (
    VIA,
    absolute,
    folders_option,
    json_option,
    jsonl_option,
    mode_option,
    workspace_option,
)
from yologate.frontends.cli.output import print_json, show
from yologate.frontends.cli.startup import Application, answer_to, connected, prepare
from yologate.frontends.control.address import dial
from yologate.frontends.control.client import SocketLink
from yologate.platform.desktop_entry import require_applications_menu, show_in_menu
from yologate.platform.desktop_session import has_display
from yologate.platform.file_lock import try_lock
from yologate.policy.wording import describe_undo
from yologate.protocol import commands
from yologate.protocol.errors import YologateError
from yologate.protocol.events import Closing
from yologate.runtime.feature import features
from yologate.text.background_text import command_text
from yologate.text.translation import tr


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="yologate")
@click.option("--hidden", is_flag=True, help="Start in the tray, without opening the window.")
@click.pass_context
def yologate(context: click.Context, hidden: bool) -> None:
    """A desktop assistant that you can let run. With no command, starts the tray app."""
    if context.invoked_subcommand is None:
        context.exit(context.obj.run_tray(hidden=hidden))


@yologate.command()
@click.option("--conversation", metavar="ID", help="An unknown ID makes a new conversation with that ID.")
@folders_option
@json_option
@click.pass_obj
def chat(app: Application, conversation: str | None, folders: list[str], as_json: bool) -> None:
    """A conversation in the terminal."""
    id = secrets.token_hex(4) if conversation is None else conversation
    first = folders[0] if folders else None
    opening = commands.Open(id, first, first or absolute("."), folders[1:])
    with connected(app) as link:
        if os.isatty(0):
            link.send(commands.Prepare())
        terminal = TerminalChat(link, JsonChatFormat() if as_json else TextChatFormat(), opening)
        try:
            terminal.run()
        finally:
            for it in () if link.is_host else terminal.left_running():
                show(tr("Still running in the app: {command}", command=command_text(it.command, it.ports)), err=True)


@yologate.command("exec")
@mode_option
@folders_option
@json_option
@click.argument("command")
@click.pass_obj
def exec_(app: Application, mode: str, folders: list[str], as_json: bool, command: str) -> None:
    """Run one shell command through the gate. Exits with its status, or 77 if it was held or refused."""
    with connected(app) as link:
        status = execute(link, command, folders or [absolute(".") or "."], mode == "yolo", as_json)
    sys.exit(status)


yologate.add_command(review.review)
yologate.add_command(review.permissions)


@yologate.group()
def check() -> None:
    """Explain a decision without running anything."""


def _one_source(text: str | None, jsonl: bool) -> None:
    if (text is None) != jsonl:
        raise click.UsageError(tr("Give either the text or --jsonl."))


@check.command("command")
@mode_option
@workspace_option()
@jsonl_option
@click.argument("command", required=False)
def check_command(mode: str, workspace: str, jsonl: bool, command: str | None) -> None:
    """Explain the verdict on a shell command."""
    _one_source(command, jsonl)
    checker = command_checker(workspace, mode == "yolo")
    if command is None:
        sys.exit(not check_lines(checker, "command", {"verdict": "ask", "kinds": [], "reason": ""}))
    found = checker(command)
    kinds = f" ({', '.join(found['kinds'])})" if found["kinds"] else ""
    show(f"{found['verdict']}{kinds}: {found['reason']}")


@check.command("phrase")
@jsonl_option
@click.argument("text", required=False)
def check_phrase_(jsonl: bool, text: str | None) -> None:
    """Explain how a message is read as consent."""
    _one_source(text, jsonl)
    if text is None:
        sys.exit(not check_lines(check_phrase, "text", {"label": "none", "offer": False}))
    found = check_phrase(text)
    show(found.pop("label"), bold=True)
    for name, value in found.items():
        if value:
            show(f"  {name}: {value}")


@yologate.command()
@click.pass_obj
def safe(app: Application) -> None:
    """Put every conversation in safe mode, as the hotkey does."""
    app.go_safe(VIA)
    show(tr("Every conversation is in safe mode."))


@yologate.command()
@json_option
@click.pass_obj
def status(app: Application, as_json: bool) -> None:
    """What is running, and each conversation's mode."""
    reports.show_status(app, as_json)


@yologate.command()
@click.option("--conversation", metavar="ID")
@click.option("--limit", type=click.IntRange(1, 2**31), default=100, show_default=True)
@json_option
@click.pass_obj
def log(app: Application, conversation: str | None, limit: int, as_json: bool) -> None:
    """What was done, and who allowed it."""
    page = answer_to(commands.ReadLog(conversation, limit=limit), app)
    print_json(page) if as_json else reports.show_log(page)


@yologate.command()
@workspace_option()
@json_option
@click.pass_obj
def timeline(app: Application, workspace: str, as_json: bool) -> None:
    """The steps that have landed in a folder."""
    steps = answer_to(commands.Timeline(workspace, or_nearby=True), app)
    print_json({"steps": steps}) if as_json else reports.show_timeline(steps)


def _undo_command(name: str, help: str) -> None:
    @yologate.command(name, help=help)
    @workspace_option()
    @click.option("--step", type=click.IntRange(0, 2**62), help="A number from `yologate timeline`.")
    @click.option("--turn", is_flag=True, help="Every step of that step's turn.")
    @click.pass_obj
    def command(app: Application, workspace: str, step: int | None, turn: bool) -> None:
        for done in answer_to(commands.Undo(workspace, step, turn, name == "redo", VIA, or_nearby=True), app):
            show(describe_undo(done, name == "redo"))


_undo_command("undo", "Take back the latest step that changed a folder or its repository.")
_undo_command("redo", "Do again the step that was taken back last.")


@yologate.command()
@click.pass_obj
def serve(app: Application) -> None:
    """The app without a tray, for a machine with no display."""
    if not (unlock := try_lock("serve")):
        raise YologateError(tr("Yologate is running already."))
    # If a terminal happens to host the runtime, this process takes over when that leaves.
    with contextlib.ExitStack() as stack:
        stack.callback(unlock)
        link = stack.enter_context(connected(app, linger=False))
        closing = threading.Event()
        # Not every conversation: nobody is here to see their requests.
        link.watch(lambda event: closing.set() if isinstance(event, Closing) else None, "")
        link.reside()
        show(tr("Yologate is running (process {pid}).", pid=os.getpid()), err=True)
        with contextlib.suppress(KeyboardInterrupt, SystemExit):
            closing.wait()


@yologate.command("quit")
def quit_() -> None:
    """End the running app."""
    if not (connection := dial()):
        raise YologateError(tr("Yologate is not running."))
    with contextlib.closing(SocketLink(connection)) as link:
        for it in link.send(commands.Quit()).result() or ():
            show(tr("Stopping in the background: {command}", command=command_text(it.command, it.ports)))


@yologate.command()
@click.option("--terminal", is_flag=True, help="Stay in the terminal although there is a display.")
@click.pass_obj
def demo(app: Application, terminal: bool) -> None:
    """A scripted tour in a throwaway folder, through the real gate, tools and dialogs."""
    if not terminal and has_display():
        sys.exit(app.run_tray(demo=True))
    with connected(app) as link:
        conversation = link.send(commands.StartDemo()).result()
        chat_format = TextChatFormat()
        for event in link.send(commands.History(conversation.id)).result().events:
            chat_format.draw(event)
        show(tr("Press Enter to play each part."), "cyan")
        TerminalChat(link, chat_format, commands.Open(conversation.id), script=["go", "/yolo go on", "go"]).run()


@yologate.command()
@json_option
@click.pass_obj
def doctor(app: Application, as_json: bool) -> None:
    """What works here, and how to mend the rest."""
    with connected(app) as link:
        checks = link.send(commands.Diagnose(os.getcwd())).result()
        checks += [check for feature in features() for check in feature.terminal_checks(link)]
        has_app = not link.is_host
    with contextlib.suppress(YologateError):
        checks += app.desktop_checks(load_settings(), has_app)
    print_json({"checks": checks}) if as_json else reports.show_checks(checks)


@yologate.command()
@click.argument("conversation")
@click.pass_obj
def export(app: Application, conversation: str) -> None:
    """Print a conversation as JSON."""
    click.echo(answer_to(commands.Export(conversation), app).encode())


@yologate.command()
@click.argument("conversation")
@click.confirmation_option(prompt="Remove it for good? Its files stay.")
@click.pass_obj
def remove(app: Application, conversation: str) -> None:
    """Remove a conversation."""
    answer_to(commands.RemoveConversation(conversation), app)


@yologate.command("menu-entry")
@click.option("--remove", is_flag=True, help="Take it out again.")
def menu_entry(remove: bool) -> None:
    """Put Yologate in the applications menu of a Linux desktop."""
    require_applications_menu()
    entry = show_in_menu(not remove)
    if remove:
        show(tr("The menu entry is removed: {path}", path=entry))
    else:
        show(tr("Yologate is in the applications menu: {path}", path=entry))


def run(app: Application) -> None:
    prepare()
    arguments = [os.fsencode(argument).decode(errors="replace") for argument in sys.argv[1:]]
    try:
        if arguments != sys.argv[1:]:
            raise YologateError(tr("An argument is not valid UTF-8."))
        for feature in features():
            for command in feature.cli_commands():
                yologate.add_command(command)
        yologate.main(arguments, "yologate", obj=app, windows_expand_args=False)
    except YologateError as error:
        show(f"yologate: {error}", "red", err=True)
        sys.exit(1)
