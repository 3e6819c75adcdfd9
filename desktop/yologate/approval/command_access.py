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
from yologate.policy.shell.command_summary import loaded_names
from yologate.policy.wording import shortened
from yologate.protocol.effects import Access, Effect
from yologate.sandbox.backend import CommandJob, CommandRun
from yologate.sandbox.backend_choice import has_background, is_own_server
from yologate.sandbox.outside_attempts import load_effect
from yologate.sandbox.secrets.reads import only_handles_files
from yologate.sandbox.secrets.stand_ins import stand_ins_written
from yologate.text.translation import tr

# Of what a standing permission let through, for the log.
MAX_LOGGED = 20

SENDING_KINDS = ("publish", "form", "message", "fetch")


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
        effect.kind not in SENDING_KINDS
        or len(found := list(_destinations(effect))) != 1
        or not is_loopback(found[0].host)
    ):
        return None
    return next(iter(effect.opens.read), found[0].port or None)


def with_hosts_of(predicted: Sequence[Effect], blocked: Sequence[Effect]) -> list[Effect]:
    """A program that may send anywhere is let through to the hosts at which its trial run was stopped."""
    found = (str(to) for effect in blocked if effect.kind in SENDING_KINDS for to in _destinations(effect))
    hosts = Access(hosts=tuple(dict.fromkeys(found)))
    return [replace(it, opens=hosts) if it.opens == Access() else it for it in predicted]


class CommandAccess:
    """Its methods are for worker threads."""

    def __init__(self, context: CallContext, call: PendingCall) -> None:
        self._context, self._call = context, call
        self._is_relayed = functools.cache(is_relayed)
        self.withheld = withheld_variables(context.caller.environment)
        self.permitted: dict[Effect, None] = {}

    def vetted(self, effect: Effect) -> Effect:
        """No permission covers a tunnel, which only the program that listens gives away."""
        permission = effect.permission
        is_tunnel = permission and permission.kind == "service" and self._is_relayed(permission)
        return replace(effect, permission=None) if is_tunnel else effect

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
        used = [name for name in named if not re.search(rf"(?<!\w){name}=(?![\"']?\$\{{?{name})", command)]
        return found + ([variables_effect(used, used)] if used else [])

    def still_needed(self, job: CommandJob, run: CommandRun) -> list[Effect]:
        """What a run was refused, or got only a stand-in for."""
        blocked = [*map(self.vetted, run.blocked), *self._stand_ins_landing(run)]
        if not (run.was_challenged and only_handles_files(job)):
            return blocked
        # Git signing in to fetch is asked about once in a conversation.
        programs = " ".join(sorted(job.parsed.programs - {"cd", "export"}))
        return [replace(it, fingerprint=programs) if it.opens.load and not it.permission else it for it in blocked]

    def _stand_ins_landing(self, run: CommandRun) -> list[Effect]:
        found = stand_ins_written(run.changes.changes, [*self.withheld, *run.blanked])
        effects = [load_effect(self._context.workspace, Path(it)) for it in sorted(found.intersection(run.blanked))]
        return effects + ([variables_effect(names, names)] if (names := found & self.withheld.keys()) else [])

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
