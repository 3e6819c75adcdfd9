"""What one command may use without a question of its own: standing permissions, own servers and registry log-ins."""

import contextlib
import functools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.predicted_effects import access_of, command_key, running
from yologate.config.credential_variables import variables_effect, withheld_variables
from yologate.config.registry_logins import registry_logins
from yologate.network.addresses import is_loopback
from yologate.network.destination import Destination, Url
from yologate.network.job import RegistryLogin
from yologate.network.local_services import is_relayed
from yologate.platform.folders import shortened
from yologate.policy.shell.command_summary import loaded_names, summarise
from yologate.policy.verdict import SENDING_KINDS
from yologate.protocol.effects import Access, Effect
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import CommandJob, CommandRun
from yologate.sandbox.backend_choice import has_background, is_own_server
from yologate.sandbox.outside_attempts import load_effect
from yologate.sandbox.secrets.loaded_values import without_parts
from yologate.sandbox.secrets.reads import has_changed_work, only_handles_files
from yologate.sandbox.secrets.stand_ins import stand_ins_written
from yologate.text.translation import tr
from yologate.tools.tool import ShellCommand
from yologate.workspace.changes import FileView

# Of what a standing permission let through, for the log.
MAX_LOGGED = 20

_LOSS = re.compile(
    r"\b(drop\s+(table|database|schema)|truncate\s+(table\s|\w+\s*;)|delete\s+from|update\s+\w+\s+set(?![^;]*\bwhere\b)"
    r"|flush(all|db)|drop_?(database|all)|delete_?many|_delete_by_query)\b",
    re.IGNORECASE,
)
REQUEST_KINDS = (*SENDING_KINDS, "fetch")


def _destinations(effect: Effect) -> Iterator[Destination]:
    """Those that a yes to it would open."""
    for request in effect.opens.requests:
        with contextlib.suppress(ValueError):
            yield Url.parse(request.split(" ")[1]).destination
    for host in effect.opens.hosts:
        with contextlib.suppress(ValueError):
            yield Destination.parse(host)


def _local_endpoint(effect: Effect) -> int | str | None:
    """The one port or socket of this computer that a request goes to."""
    if (
        effect.kind not in REQUEST_KINDS
        or len(found := list(_destinations(effect))) != 1
        or not is_loopback(found[0].host)
    ):
        return None
    return next(iter(effect.opens.read), found[0].port or None)


def with_hosts_of(predicted: Sequence[Effect], blocked: Sequence[Effect]) -> list[Effect]:
    """A program that may send anywhere is let through to the hosts at which its trial run was stopped."""
    found = (str(to) for effect in blocked if effect.kind in REQUEST_KINDS for to in _destinations(effect))
    hosts = Access(hosts=tuple(dict.fromkeys(found)))
    return [replace(it, opens=hosts) if it.opens == Access() else it for it in predicted]


def _names(effects: Sequence[Effect]) -> str:
    return ", ".join(shortened(effect.target) for effect in effects)


class CommandAccess:
    """Its methods are for worker threads."""

    def __init__(self, context: CallContext, call: PendingCall, command: ShellCommand) -> None:
        self._context, self._call, self._is_background = context, call, command.background
        self._shows_loss = bool(_LOSS.search(command.command))
        self._is_relayed = functools.cache(is_relayed)
        self.withheld = withheld_variables(context.caller.environment)
        self.permitted: dict[Effect, None] = {}

    def vetted(self, effect: Effect) -> Effect:
        """No permission covers a loss that the text shows, nor a tunnel, which only what listens gives away."""
        if (permission := effect.permission) and permission.kind == "service":
            return replace(effect, permission=None) if self._shows_loss or self._is_relayed(permission) else effect
        return effect

    def for_run(self, allowed: Sequence[Effect]) -> Sequence[Effect]:
        """A background command may outlive a permission, so that opens nothing ahead of each use."""
        if not self._is_background:
            return allowed
        return [effect for effect in allowed if not effect.permission or effect in self._call.approved]

    def is_permitted(self, effect: Effect) -> bool:
        """Not for a later call of a batch, whose run is only a trial."""
        context = self._context
        if not self._call.is_next or effect.permission not in context.standing() or not self.vetted(effect).permission:
            return False
        if context.rules.about_call("", [effect], [], context.workspace):
            return False
        self.permitted |= {effect: None} if len(self.permitted) < MAX_LOGGED else {}
        return True

    def predicted(self, command: str, effects: Sequence[Effect], is_sandboxed: bool) -> list[Effect]:
        """Those read from its text, as they stand with the servers that are running and the user's variables."""
        context, found, loaded = self._context, list[Effect](), loaded_names(command)
        may_start_server = any(it.kind == "unknown" for it in effects) or has_background(context.workspace)
        for effect in effects:
            is_own: bool | None = False
            if is_sandboxed and (endpoint := _local_endpoint(effect)):
                is_own = is_own_server(context.workspace, context.conversation, endpoint)
            secret = Path(effect.opens.read[0]) if effect.kind == "secret" and effect.opens.read else None
            if is_own or (is_own is None and may_start_server):
                # The run shows whose it is by then.
                found += [running(command)] * (effect.kind != "fetch")
            elif secret and secret.name in loaded and context.workspace.contains(secret):
                found.append(load_effect(context.workspace, secret))
            else:
                found.append(self.vetted(effect))
        named = [name for name in re.findall(r"\$\{?(\w+)", command) if name in self.withheld]
        if self._is_background and self.withheld:
            # Its files are real at once, so there is no trial run to find out.
            parsed = summarise(command, context.workspace.root, FileView())
            named += filter(parsed.mentions, self.withheld)
        used = [name for name in named if not re.search(rf"(?<!\w){name}=(?![\"']?\$\{{?{name})", command)]
        return found + ([variables_effect(set(used), set(used))] if used else [])

    def still_needed(self, job: CommandJob, run: CommandRun) -> list[Effect]:
        """What a run was refused, or got only a stand-in for. Raises where work on one can only be thrown away."""
        stand_ins = self.stand_ins_landing(job, run)
        if stand_ins and run.reached_out:
            text = tr(
                "Its files were not kept, since they were made with a stand-in for {names}.", names=_names(stand_ins)
            )
            raise YologateError(f"{text} {tr('What it was allowed to do outside the workspace has happened.')}")
        blocked = [*map(self.vetted, run.blocked), *stand_ins]
        if not (run.was_challenged and only_handles_files(job)):
            return blocked
        # Git signing in to fetch is asked about once in a conversation.
        programs = " ".join(sorted(job.parsed.programs - {"cd", "export"}))
        return [replace(it, fingerprint=programs) if it.opens.load and not it.permission else it for it in blocked]

    def stand_ins_landing(self, job: CommandJob, run: CommandRun) -> list[Effect]:
        """Those in its files. A variable that it names may have gone into any of them, as a password or a key does."""
        workspace, changes = self._context.workspace, run.changes.changes
        withheld = {name for name in self.withheld if f"${name}" not in job.allowed.load}
        found = stand_ins_written(changes, [*withheld, *map(os.path.basename, run.blanked)])
        made = (it for it in changes if workspace.contains(it.path) and it.path not in job.parsed.scripts)
        named = {name for name in withheld if job.parsed.mentions(name)}
        if named and not only_handles_files(job) and has_changed_work(made):
            found |= named
        effects = [load_effect(workspace, Path(it)) for it in sorted(run.blanked) if os.path.basename(it) in found]
        return effects + ([variables_effect(names, names)] if (names := found & withheld) else [])

    def stand_ins_note(self, job: CommandJob, run: CommandRun) -> list[str]:
        """For a background command, whose files are real at once."""
        names = _names(self.stand_ins_landing(job, run))
        return [tr("[This ran on stand-in values for the credentials in {path}.]", path=names)] if names else []

    def checked_output(self, text: str, access: Access, run: CommandRun, exported: str) -> tuple[str, list[Effect]]:
        """What it was given to use stays hidden, with no question. Any other secret in its output asks."""
        workspace, redactor, loaded = self._context.workspace, self._context.redactor, [*access.paths, *run.loaded]
        secrets = {*map(Path, loaded), *redactor.found_in(exported)}.difference(map(Path, access.read))
        text = without_parts(text, filter(workspace.contains, secrets))
        reason, shown = tr("The command's output holds a value from it."), redactor.but(loaded).found_in(text)
        return text, [Effect("secret", workspace.show(it), reason, opens=Access(read=(str(it),))) for it in shown]

    def secret_finder(self, allowed: Sequence[Effect]) -> Callable[[str], str]:
        """For the secrets that the user has not said yes to for this very command."""
        granted = access_of([it for it in allowed if not it.permission or it in self._call.approved]).paths
        redactor, show = self._context.redactor.but(granted), self._context.workspace.show
        return lambda text: next((shortened(show(path)) for path in redactor.found_in(text)), "")

    def logins(self) -> list[RegistryLogin]:
        """One that was set up during the conversation could be the assistant's doing, so it asks once."""
        context, found = self._context, []
        began = context.store.conversations.created(context.conversation)
        for login in registry_logins(context.caller.environment, context.workspace.roots):
            with contextlib.suppress(ValueError, OSError):
                url, source = Url.parse(login.url), shortened(str(login.file or ""))
                reason = tr("It would sign in there with a credential that {path} has come to name.", path=source)
                origin = str(Url(url.scheme, url.destination, "/"))
                question = Effect("fetch", origin, reason, opens=Access(requests=(f"SIGN-IN {login.identity}",)))
                if login.file is None or os.stat(login.file).st_ctime < began:
                    context.facts.add("command", [command_key(question)])
                is_known = context.facts.has("command", command_key(question))
                found.append(RegistryLogin(url, login.authorization, None if is_known else question))
        return found
