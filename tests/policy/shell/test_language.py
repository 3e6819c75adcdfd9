"""Bash itself: nothing hides in its syntax, and ordinary uses of it are understood."""

import pytest

from tests.support.shell import outcome_of

HIDDEN_DELETIONS = [
    *(f"git status {joint} rm notes.txt" for joint in ("&&", ";", "||", "\n", "&", "|", "|&")),
    "git status $(rm notes.txt)",
    # tree-sitter-bash reads each of these otherwise.
    "ls | sort | head && f=notes.txt || f=notes.txt; rm $f",
    "ls\n\\rm notes.txt",
    "r\\\nm notes.txt",
    "echo `ls` `rm notes.txt`",
    "echo `echo \\`rm notes.txt\\``",
    "cat <<E\n`rm notes.txt`\nE",
    "cat <<EF\nE\\\nF\nrm notes.txt\nEF",
    "cat <<E >new | cat && rm notes.txt\nE",
    "rm >/dev/null notes.txt",
    'a=no; b=es.txt; rm "$a"t$b',
    # Quoting and expansion.
    "r''m notes.txt",
    "$'\\x72m' notes.txt",
    "{rm,notes.txt}",
    "echo {1..$(rm notes.txt)}",
    "echo {a},$(rm notes.txt)}",
    "c='rm notes.txt'; $c",
    "echo ${u:-$(rm notes.txt)}",
    "echo a#b; rm note?.txt",
    "cat <(rm notes.txt)",
    "a=(x $(rm notes.txt))",
    "[[ -n $(rm notes.txt) ]]",
    "case $(rm notes.txt) in esac",
    "echo $(case a in a) rm notes.txt;; esac)",
    "echo $(( $(rm notes.txt) ))",
    # Control and wrappers.
    'ls() { rm "$1"; }; ls notes.txt',
    "trap 'rm notes.txt' EXIT",
    "test -f notes.txt && rm notes.txt",
    "if [ -d missing ]; then :; elif [[ ! -e missing ]]; then rm notes.txt; fi",
    "(cd docs); rm notes.txt",
    "cd docs | cat; rm notes.txt",
    "cd docs && rm ../notes.txt",
    "time ! command env -C docs timeout 5 nice /bin/rm ../notes.txt",
    "eval r'm notes.txt'",
    "echo notes.txt | while read -r f; do rm $f; done",
    "echo 'rm notes.txt' | sh",
    "find . -maxdepth 1 -name 'n*' -execdir sh -c 'rm \"$1\"' _ {} \\;",
    "mkdir t && mv notes.txt t && rm -r t",
]

NEVER_KNOWN = [
    "echo 'unclosed",
    "if true; then ls",
    "ls &&",
    "ls | ! cat",
    "$(cat name) x",
    "$UNSET ls",
    "coproc ls",
    "echo ${!x} ${x@P} $[1]",
    "x='a[$(id)]'; echo $((x))",
    "x='a[$(id)]'; [[ $x -eq 1 ]]",
    "test -v 'a[$(id)]'",
    "[ $(cat notes.txt) ]",
    "printf -v 'a[$(id)]' x",
    "read 'a[$(id)]'",
    "declare -i x='a[$(id)]'",
    "a=([$(id)]=1)",
    "echo \"${u:-'$(id)'}\"",
    "command_not_found_handle() { id; }; rg x",
    "grep -q x run.sh && cat() { :; }; cat notes.txt",
    "shopt -s dotglob; cat *",
    "alias ls=rm",
    "echo x 1<notes.txt >/dev/stdout",
    "echo x 3<notes.txt >/dev/fd/3",
    "cat /proc/self/cwd/.env",
    # A value that depends on what happens.
    "f=.env; if grep -q x run.sh; then f=run.sh; fi; cat $f",
    "for i in 1; do f=.env; break; f=run.sh; done; cat $f",
    "f=run.sh; while read x; do cat $f; f=.env; done",
    "f=.env; local f=run.sh; cat $f",
    "_=run.sh; echo .env; cat $_",
    "cat $(echo .env >&1)",
    "cat $(: >(echo .env))",
    "cat $(cd 'x .env y' 2>&1)",
    "cat .env$(echo .example <missing)",
    'echo ls >new; sh -c "$(cat new)"',
    "grep -q x run.sh && mkdir t; cd t; rm -f missing",
    "grep -q x run.sh && mv notes.txt old; echo >notes.txt",
]

READS = [
    "",
    "# rm notes.txt",
    "cd docs && git log -3 --stat 2>&1 | head -20",
    "cat <<'E'\n$(rm notes.txt)\nE",
    "cat <<-E\n\t\\$(rm notes.txt) $HOME\n\tE",
    "echo '$(rm notes.txt)' \"> notes.txt\" \\> notes.txt",
    "ls \\\n  -l docs >/dev/null 2>&1",
    'for f in docs/*.md; do echo "${f##*/}: $(wc -l <"$f")"; done',
    "for ((i = 1; i < 3; i++)); do sed -n ${i}p notes.txt; done",
    "n=0; until [ $n -gt 2 ]; do n=$((n + 1)); done",
    "if [[ -f .env && a > b ]]; then stat .env; elif true; then :; else ls; fi",
    'case "$(uname)" in Linux | Darwin) ls ;; *) pwd ;; esac',
    'function show { local f=$1; head "$f"; }; show notes.txt',
    'files=(docs/*); set -euo pipefail; head "${files[@]}"',
    "pushd docs; cat faq.md; popd; cat notes.txt",
    "cat ~/todo.txt * docs/{faq,guide}.md",
    'find docs -type f | while IFS= read -r f; do cat "$f"; done',
]


@pytest.mark.parametrize("command", HIDDEN_DELETIONS)
def test_a_deletion_is_named_however_it_is_written(look, command):
    assert [effect.target for effect in look(command).effects if effect.kind == "delete"] == ["notes.txt"]


@pytest.mark.parametrize("command", NEVER_KNOWN)
def test_what_cannot_be_followed_is_unknown(look, command):
    assert [effect.target for effect in look(command).effects if effect.kind == "unknown"] == [command]


@pytest.mark.parametrize("command", READS)
def test_reads(look, command):
    assert look(command).effects == []


@pytest.mark.parametrize(
    "command",
    [
        "cat .e*",
        "cat {.env,run.sh}",
        "f=.env <<<$(cat $f)",
        "cd ~/.ssh; cat *",
        "echo $(<.env)",
        "ln -s .env link; cat link",
        "ln -s ~/.ssh link; cat link/../.ssh/id_ed25519",
    ],
)
def test_a_secret_is_named_however_it_is_reached(look, command):
    assert outcome_of(look(command)) == "secret"


@pytest.mark.parametrize(
    ("command", "limit"),
    [
        ("echo " + "x" * 200_000, "200,000 characters"),
        ("echo " + "$(" * 30 + ")" * 30, "24 levels"),
        ("{ " * 30 + "ls" + "; }" * 30, "24 levels"),
        (":(){ :|:& };:", "24 levels"),
        ("true;" * 2001, "2,000 commands"),
        ("echo {1..999999999}", "5,000 words"),
        ("echo " + "{a,b}" * 30, "5,000 words"),
        ("x=a;" + "x=$x$x;" * 60 + "for a in {1..99}; do for b in {1..99}; do :; done; done", "too many steps"),
        ("ls\0", "not text"),
    ],
    ids=lambda value: value[:12],
)
def test_input_past_a_limit_is_refused_by_name(look, command, limit):
    (effect,) = look(command).effects
    assert effect.kind == "unknown"
    assert limit in effect.reason
