"""Works out what is kept of calls in case they are parked, and which calls only repeat what is parked already."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from yologate.approval.call import PendingCall
from yologate.approval.call_context import CallContext
from yologate.approval.parked_requests import storable
from yologate.approval.result_log import UNTOLD, redacted
from yologate.approval.shell_state import ShellState
from yologate.config.credential_variables import STAND_IN
from yologate.config.key_masking import without_keys
from yologate.platform.processes import child_environment
from yologate.policy.shell.analysis import analyse
from yologate.policy.verdict import SENDING_KINDS, is_routine, repeats
from yologate.protocol.effects import Effect
from yologate.store.parked import Deferral, Recipe, StoredCall, StoredRequest
from yologate.tools.shell import Shell
from yologate.tools.tool import Tool
from yologate.workspace.changes import FileView
from yologate.workspace.git.discovery import find_repository

_REF_FILES = ("HEAD", "refs/heads", "refs/tags", "packed-refs", "reftable")


def has_changed(watched: Mapping[Path, str] | Mapping[str, str]) -> bool:
    return any(FileView().fingerprint(Path(path)) != was for path, was in watched.items())


def _later(call: PendingCall) -> tuple[Tool, str] | None:
    """The tool that would replay it, and its arguments."""
    tool = call.tool.for_later() if isinstance(call.tool, Tool) else None
    return None if tool is None else (tool, msgspec.json.encode(tool).decode())


def _key(context: CallContext, call: PendingCall, state: ShellState) -> str:
    later = _later(call)
    what = f"{state.folder}\0{later[0].command}" if later and isinstance(later[0], Shell) else later and later[1]
    text = context.redactor.redact(f"{call.record.tool}\0{what or call.record.summary}")
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=12).hexdigest()


def _may_be_push(effect: Effect) -> bool:
    requests = effect.opens.requests
    return effect.kind == "publish" and (not requests or any(it.endswith("/git-receive-pack") for it in requests))


def _files_sent(context: CallContext, call: PendingCall, state: ShellState) -> dict[Path, str]:
    """The fingerprints of what a command may send without its question showing it. In days that can be much else."""
    tool = call.tool.for_later() if isinstance(call.tool, Tool) else None
    # One with a fingerprint of its own says what it sends.
    sending = [it for it in (call.plan.effects if call.plan else ()) if it.kind in SENDING_KINDS and not it.fingerprint]
    if not sending or not isinstance(tool, Shell):
        return {}
    text, view = state.prefix(tool.command) + tool.command, FileView()
    analysis = analyse(
        text,
        context.workspace,
        view,
        environment=context.environment,
        may_fetch=context.fetches.is_plain,
        is_authored=context.is_authored,
    )
    paths = list(filter(view.is_file, analysis.named))
    if any(map(_may_be_push, sending)) and any(it.kind == "unknown" for it in analysis.effects):
        folders = (Path(state.folder or context.workspace.root), *context.workspace.roots)
        found = filter(None, (find_repository(view, folder) for folder in folders))
        paths += [common / name for _, common in found for name in _REF_FILES]
    return {path: view.fingerprint(path) for path in paths}


def _holds_secret(context: CallContext, texts: Iterable[str]) -> bool:
    """Or what is no text, and so cannot be stored either."""
    return any(without_keys(context.redactor.redact(it.encode(errors="replace").decode())) != it for it in texts)


def deferral_of(
    context: CallContext, calls: Sequence[PendingCall], state: ShellState, is_running: bool = False
) -> Deferral:
    """For a worker thread."""
    caller = context.caller
    stored = [
        StoredCall(
            call.id,
            # A command that is running may be stopped at one attempt after another, each a request of its own.
            call.id + os.urandom(4).hex() if is_running else _key(context, call, state),
            {str(path): was for path, was in (_files_sent(context, call, state) | call.watched).items()},
            [redacted(effect, context.redactor) for effect in call.approved],
        )
        for call in calls
    ]
    origin = caller.origin or ("model" if calls[0].record.model_id else "user")
    deferral = Deferral(origin, stored, is_half_run=is_running or any(call.is_half_run for call in calls))
    later = {call.id: found for call in calls if (found := _later(call))}
    if len(later) < len(calls):
        return deferral
    recipe = Recipe({id: (type(tool).__name__, arguments) for id, (tool, arguments) in later.items()})
    if any(isinstance(tool, Shell) for tool, _ in later.values()):
        environment = None if caller.environment is os.environ else dict(caller.environment)
        recipe = replace(recipe, folder=state.folder, variables=dict(state.variables), environment=environment)
    lacks_secret = False
    exported = {name: value for name, value in recipe.variables.items() if value}
    texts = [f"{name}={value}" for name, value in exported.items()]
    if recipe.environment:
        stored_environment, commands = storable(recipe.environment), " ".join(it for _, it in later.values())
        opened = {name for call in calls if call.plan for effect in call.plan.effects for name in effect.opens.load}
        needed = {*re.findall(r"\$\{?(\w+)", commands), *(name.removeprefix("$") for name in opened)}
        lacks_secret = any(stored_environment.get(it) == STAND_IN + it for it in needed)
        texts += stored_environment.values()
    # What the conversation's model wrote is among its messages already.
    texts += [later[call.id][1] for call in calls if call.record.model_id in ("", UNTOLD)]
    is_secret = _holds_secret(context, [recipe.folder, *texts]) or bool(exported.keys() - child_environment(exported))
    is_secret = is_secret or lacks_secret
    return replace(deferral, recipe=recipe, recipe_holds_secret=is_secret)


def _is_same(effect: Effect, shown: Effect, is_same_call: bool) -> bool:
    if effect.kind == shown.kind == "delete" and effect.files:
        return set(effect.files) <= set(shown.files)
    if effect.fingerprint and shown.fingerprint and effect.fingerprint != shown.fingerprint:
        return False
    # One command need not write the same twice.
    return repeats(replace(effect, diff=shown.diff) if is_same_call else effect, shown, exactly=True)


def repeated_request(
    context: CallContext,
    parked: Iterable[StoredRequest],
    call: PendingCall,
    effects: Sequence[Effect],
    state: ShellState,
) -> str:
    """The id of the one that has asked for all of these effects, by whatever route. For a worker thread."""
    wanted = [redacted(it, context.redactor) for it in effects if is_routine(effects) or not is_routine([it])]
    key = _key(context, call, state)
    for request in parked if wanted else ():
        stored = {it.id: it for it in request.deferral.calls}
        shown = [(effect, stored[it.id]) for it in request.ask.calls for effect in it.effects]
        owners: dict[str, StoredCall] = {}
        for effect in wanted:
            if not (owner := next((by for it, by in shown if _is_same(effect, it, by.key == key)), None)):
                break
            owners[owner.id] = owner
        else:
            if not any(has_changed(owner.watched) for owner in owners.values()):
                return request.ask.id
    return ""
