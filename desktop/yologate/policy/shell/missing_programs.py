"""A program that has no rule and is not installed. No run can show what it does, so its words have to."""

import os
import re
import shutil

from yologate.policy.shell import rules
from yologate.policy.shell.findings import Findings
from yologate.policy.shell.partial_text import known
from yologate.policy.shell.scope import Scope
from yologate.protocol.effects import Effect, Kind
from yologate.text.translation import tr

_VERBS: dict[Kind, str] = {
    "delete": "delete destroy downgrade drop dropdb erase flush prune purge remove reset rm truncate wipe",
    "publish": "apply deploy promote provision publish push release rollback rollout submit unpublish upload",
    "message": "comment mail notify post send sms tweet",
}
_KINDS = {verb: kind for kind, verbs in _VERBS.items() for verb in verbs.split()}
_SUBCOMMAND = re.compile(r"[a-z][\w:-]*")
# As in `doctl compute droplet delete`.
_DEEPEST = 4


def judge_by_words(findings: Findings, program: str, arguments: list[str], scope: Scope) -> None:
    subcommands = [word for word in (program, *arguments) if _SUBCOMMAND.fullmatch(word)][:_DEEPEST]
    verb = next((part for word in subcommands for part in re.split("[:_-]", word) if part in _KINDS), "")
    search_path = scope.setting("PATH") or os.defpath
    if not verb or {"--help", "--dry-run"} & {*arguments} or rules.select(program, arguments):
        return
    if known(search_path) and not shutil.which(program, path=search_path):
        reason = tr("{program} is not installed, so it is judged by the word “{verb}”.", program=program, verb=verb)
        # With no fingerprint, a loss would be left for the run to name.
        findings.add(Effect(_KINDS[verb], findings.part, reason, fingerprint=verb))
