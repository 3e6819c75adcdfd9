"""Tells the secrets that a command reads on purpose from those that it reads incidentally."""

import fnmatch
from collections.abc import Collection, Iterable
from pathlib import Path

from yologate.sandbox.backend import CommandJob
from yologate.workspace.changes import Change
from yologate.workspace.sensitive_paths import compile_patterns, path_rule

# Programs read these whenever they start, whether or not they need to sign in.
READ_AT_START = compile_patterns(
    """
    .netrc _netrc .git-credentials .config/git/credentials .cargo/credentials* .pgpass .my.cnf .Xauthority
    .docker/config.json .bash_history .zsh_history .cache/huggingface/token .gem/credentials .env .envrc
    """.split()  # noqa: SIM905
)
# Their libraries read these even in a test that reaches no service.
READ_BY_LIBRARIES = compile_patterns([".aws", ".boto", ".azure", ".kube", ".config/gcloud"])
# These go through files without taking their settings from them.
FILE_TOOLS = frozenset(
    """
    grep egrep fgrep rg ag ack find fd xargs git diff cmp tar zip gzip cp mv rm ln rsync chmod mkdir touch du file stat
    wc cat head tail sort uniq cut sed awk gawk mawk tr nl tee ls tree cloc tokei base64 od xxd hexdump strings rev
    md5sum sha1sum sha256sum shasum cksum echo printf test [ cd pwd read true false export unset exit
    """.split()  # noqa: SIM905
)


def is_named(path: Path, names: Collection[str]) -> bool:
    patterns = (name for name in names if name.strip(".*?") and name.count("*") in (1, 2))
    return (path.name in names and path.name != "config") or any(fnmatch.fnmatchcase(path.name, p) for p in patterns)


def only_handles_files(job: CommandJob) -> bool:
    return FILE_TOOLS.issuperset(job.parsed.programs)


def has_changed_work(changes: Iterable[Change]) -> bool:
    return not all(path_rule("cache").matches(change.path) for change in changes)
