"""git's work with other repositories."""

import posixpath
import re

from msgspec.structs import replace

from yologate.policy.shell.external_effects import SSH_CREDENTIALS, host_of, reach_out
from yologate.policy.shell.git_repository import ShellRepository, local_path
from yologate.policy.shell.partial_text import UNKNOWN, known
from yologate.policy.shell.program_call import ProgramCall
from yologate.policy.shell.programs import git
from yologate.policy.shell.programs.git_push import pushed_commits
from yologate.protocol.effects import ANY_HOST, Access, Effect
from yologate.text.translation import tr

_HTTP_CREDENTIALS = "~/.git-credentials ~/.config/git/credentials ~/.netrc ~/.config/gh/hosts.yml"


def _addresses(call: ProgramCall, pushing: bool) -> list[str]:
    name = call.options.last("--repo") or next(iter(call.operands), "")
    repository = None if call.subcommand == ["clone"] else git.repository_of(call)
    added = [words[-1] for words in call.findings.commands if words[1:-1] == ["remote", "add", name or "origin"]]
    if repository and not pushing and call.options.has("--all"):
        return repository.config.remote_urls()
    configured = repository.addresses(name, pushing) if repository else []
    is_address = re.search("[:/.]", name) or call.subcommand == ["clone"]
    return configured or added or [name if is_address else UNKNOWN]


def _without_password(address: str) -> str:
    return re.sub(r"^(https?://)[^/]*@", r"\1", address)


def push(call: ProgramCall) -> None:
    reason, repository = call.reason, git.repository_of(call)
    forced = call.options.has("-f --force --force-with-lease --mirror -d --delete --prune")
    if forced or any(name.startswith(("+", ":")) for name in call.operands):
        reason = tr("It pushes to a git repository, and can remove history there.")
    if repository and (hook := next((hook for hook in repository.hooks() if hook.name == "pre-push"), None)):
        reason += " " + tr("It first runs the hook {path}.", path=call.disk.workspace.show(hook))
    text = " ".join(call.operands[1:])
    earlier = set(call.findings.found)
    _push_to_each(call, repository, reason, text)
    if repository:
        listing, fingerprint = pushed_commits(call, repository)
        for effect in [it for it in call.findings.found if it not in earlier]:
            bound = replace(effect, diff=listing, fingerprint=fingerprint)
            call.findings.found[bound] = call.findings.found.pop(effect)


def _push_to_each(call: ProgramCall, repository: ShellRepository | None, reason: str, text: str) -> None:
    for address in _addresses(call, pushing=True):
        if not known(address):
            reach_out(call, "publish", [ANY_HOST], reason=reason, credentials=f"{SSH_CREDENTIALS} {_HTTP_CREDENTIALS}")
        elif folder := local_path(address):
            path = call.disk.find(repository.top if repository else call.scope.folder, folder)
            opens = Access(write=(str(path),)) if path and not call.disk.workspace.contains(path) else Access()
            target = call.disk.workspace.show(path, folder=True) if path else address
            call.findings.add(Effect("publish", target, reason, text=text, opens=opens))
        else:
            needs = _HTTP_CREDENTIALS if address.startswith("http") else SSH_CREDENTIALS
            target = _without_password(address)
            reach_out(call, "publish", [host_of(address)], target, reason=reason, text=text, credentials=needs)


def fetch(call: ProgramCall) -> None:
    repository = git.repository_of(call)
    own = repository.config.remote_urls() if repository else []
    addresses = _addresses(call, pushing=False)
    # A forced refspec moves a local branch whatever it holds.
    forced = any(name.startswith("+") or UNKNOWN in name for name in call.operands[1:])
    for address in addresses:
        if not known(address) or re.match(r"\w+::", address) or forced:
            call.findings.doubt(tr("What it fetches, or from where, cannot be told."))
        elif folder := local_path(address):
            call.disk.mention(call.scope.folder, [folder])
        elif not address.startswith(("http://", "https://")):
            reason = tr("It fetches over a connection that Yologate cannot read, with your SSH keys.")
            reach_out(call, "fetch", [host_of(address)], reason=reason, credentials=SSH_CREDENTIALS)
        elif address not in own:
            url = f"{address.rstrip('/')}/info/refs?service=git-upload-pack"
            if not call.shell.may_fetch(url):
                host = re.sub(r":\d+$", "", host_of(address))
                reason = tr("This address could carry data out.")
                opens = Access(requests=(f"GET {url}",))
                call.findings.add(Effect("fetch", host, reason, text=_without_password(address), opens=opens))
    if call.subcommand == ["clone"]:
        name = call.operands[1:2] or [posixpath.basename(addresses[0].rstrip("/")).removesuffix(".git")]
        call.disk.check_place(call.path(name[0]), folder=True)
        call.disk.routine(call.reason, unpredicted=True)
    elif call.rule.does == "run":
        git.work(call)
