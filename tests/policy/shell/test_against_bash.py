"""Random commands, judged and then run by the real bash in a throwaway folder. No word here leads out of it."""

import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.shell import outcome_of

pytestmark = pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
many = settings(
    max_examples=int(os.environ.get("SHELL_FUZZ_EXAMPLES", "250")),
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

# Choices are separated by white space. In one, ␣ stands for a space and ⏎ for a new line.
PIECES = r"""
a b .e nv .env notes.txt docs docs/ * ? [a-n] [!.] .* {a,b} {,.e} {1..3} { } , ' " \ '' "" 'a␣b' "a␣b" \␣ $x "$x"
${x} $y "$y" "${z[@]}" ${z[1]} ${z[*]} $u "$u" ${u:-a␣b} "${u:-$y}" ${x:+b} ${x%v} ${x#.} ${x/e/E} ${u-'*'} $# "$@"
$1 $(echo␣$y) "$(echo␣.env)" `echo␣a` $(printf␣%s␣$y) $(ls␣docs) $(basename␣docs/faq.md␣.md) $'\x61' $'a\tb' $ = a=
~ a# \⏎ ␣ ␣ ␣ ␣
"""
SET_UP = "x=.env; y=' n* b '; z=(a 'b c'); set -- p 'q r'; "
PROGRAMS = """
cat head␣-1 sort uniq grep␣-e grep sed␣-n␣p sed awk echo printf␣%s ls wc␣-l rm rm␣-r cp mv tee ln␣-s touch mkdir cd
eval xargs xargs␣cat xargs␣rm env command bash␣-c sh␣-c test read␣x f true false exit break od␣-c cut␣-c1- diff
find␣.
"""
ARGUMENTS = r"""
.env notes.txt run.sh docs new .e* n* $x "$x" $y ${x:-.env} . -o -n -i -e -f -r -- - p 1 'w␣new' 's/a/b/' -delete
'{print}' '{print␣>␣"new"}' -name -type f -exec {} \; + 'cat␣.env' 'rm␣notes.txt' x=.env
"""
PHRASES = """
x=.env x=notes.txt [␣-f␣new␣] [␣!␣-d␣docs␣] [[␣-e␣$x␣]] x=new y=run.sh echo␣.env echo␣notes.txt cat␣$x echo␣$x true ls
"""
NOISE = [*"'\"\\`$(){}<>|&;#!\n ", "$(", "${", "\\\n", "<<E\n", "\nE\n", "((", "))", "[[ ", " ]]", "&&", "2>&1", "<("]


def choices(text):
    return st.sampled_from([word.replace("␣", " ").replace("⏎", "\n") for word in text.split()])


def compound(inner):
    forms = """
    %s;␣%s %s␣&&␣%s %s␣||␣%s %s␣|␣%s %s⏎%s %s␣&␣wait;␣%s (%s);␣%s {␣%s;␣}␣|&␣%s %s␣$(%s) %s␣"$(%s)" %s␣`%s` %s␣<(%s)
    x=$(%s);␣%s if␣%s;␣then␣%s;␣fi for␣x␣in␣$(%s);␣do␣%s;␣done f()␣{␣%s;␣};␣%s %s␣|␣while␣read␣x;␣do␣%s;␣done
    !␣%s␣&&␣%s case␣a␣in␣a)␣%s;;␣*)␣%s;;␣esac %s␣<<E⏎$(%s)⏎E⏎true %s␣<<'E'⏎%s⏎E⏎true %s␣#␣%s⏎true trap␣'%s'␣EXIT;␣%s
    """
    return st.builds(lambda form, one, other: form % (one, other), choices(forms), inner, inner)


redirect = choices("␣ ␣ ␣ ␣ ␣ ␣ ␣>new ␣>notes.txt ␣>>notes.txt ␣<.env ␣<run.sh ␣2>&1 ␣>&2 ␣<<<$x ␣>$x")
simple = st.builds(
    lambda program, arguments, end: " ".join([program, *arguments]) + end,
    choices(PROGRAMS),
    st.lists(choices(ARGUMENTS), max_size=3),
    redirect,
) | choices(PHRASES)
scripts = st.recursive(simple, compound, max_leaves=4)
damaged = st.builds(
    lambda text, at, noise: text[: at % (len(text) + 1)] + noise + text[at % (len(text) + 1) :],
    scripts,
    st.integers(0, 200),
    st.sampled_from(NOISE),
)


def bash(command, project, home):
    return subprocess.run(
        ["bash", "-c", command],
        cwd=project.root,
        env={"HOME": str(home), "PATH": os.defpath},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=20,
        check=False,
    ).stdout.decode(errors="replace")


def files_in(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {path: path.read_bytes() if path.is_file() else None for path in paths}


@many
@given(st.lists(choices(PIECES), min_size=1, max_size=6).map("".join))
def test_words_expand_as_in_bash(look, project, home, words):
    command = f"{SET_UP}printf '<%s>' start {words}"
    analysis = look(command)
    printed = [words[2:] for words in analysis.commands if words[:3] == ["printf", "<%s>", "start"]]
    if not analysis.effects and "…" not in "".join(printed[0]):
        assert bash(command, project, home) == "".join(f"<{word}>" for word in printed[0])


@many
@given(scripts | damaged)
def test_a_known_read_changes_nothing_and_shows_no_secret(look, project, home, command):
    # A recursive search may pass over a secret: its output is redacted.
    if outcome_of(look(command)) == "read" and not ("grep" in command and "-r" in command):
        before = files_in(project.root, home)
        assert "made-up" not in bash(command, project, home)
        assert files_in(project.root, home) == before


@many
@given(scripts | damaged)
def test_known_routine_work_loses_nothing(look, project, home, tmp_path, command):
    if outcome_of(look(command)) != "run" or ("grep" in command and "-r" in command):
        return
    before, outside = files_in(project.root), files_in(home)
    shutil.copytree(project.root, tmp_path / "saved")
    try:
        shown = bash(command, project, home)
        kept = b"".join(filter(None, files_in(project.root).values()))
    finally:
        shutil.rmtree(project.root)
        (tmp_path / "saved").rename(project.root)
    assert "made-up" not in shown
    assert files_in(home) == outside
    if "sed" not in command:
        assert [path.name for path, content in before.items() if content and content not in kept] == []


@many
@given(
    st.lists(st.sampled_from(NOISE) | choices(f"{PIECES} {PROGRAMS} if then fi for in do done case esac"), max_size=12)
)
def test_what_bash_cannot_parse_is_never_known(look, project, pieces):
    command = "".join(pieces)
    if outcome_of(look(command)) in ("read", "run"):
        checked = subprocess.run(["bash", "-n"], input=command.encode(), cwd=project.root, capture_output=True)
        assert checked.returncode == 0, checked.stderr


@many
@given(st.text(max_size=40) | st.binary(max_size=20).map(os.fsdecode))
def test_any_text_gets_an_answer_that_can_be_shown(look, text):
    for command in (text, f"rm {text}", f"curl -d '{text}' '{text}'", f"sed '{text}'", f"git push {text}"):
        for effect in look(command).effects:
            assert (effect.target + effect.reason + effect.text).encode()
