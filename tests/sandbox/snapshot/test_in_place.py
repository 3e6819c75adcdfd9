import errno
import os
import shlex
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import pytest

from tests.sandbox.overlay.test_changes import looks
from tests.undo.trees import picture, texts, write
from yologate.approval.temporary_changes import TemporaryChanges
from yologate.protocol.effects import ANY_HOST, Access
from yologate.undo.files import remove_tree, size_of

HOME = {".bashrc": "old\n", ".notes/todo": "milk\n", ".aws/credentials": "s3cr3t", ".ssh/known_hosts": "public"}


def python(script):
    return f"python3 -Ic {shlex.quote(script)}"


@pytest.fixture(autouse=True)
def filled_home(home):
    write(home, HOME)


@pytest.fixture(params=["Linux 6.12", "Linux 6.1 in Docker"])
def any_kernel(request, walled, monkeypatch):
    """Older Landlock has no say over signals, sockets or truncation, and Docker lets nobody borrow a socket."""

    def refused(*_):
        raise PermissionError(errno.EPERM, "pidfd_getfd")

    if "Docker" in request.param:
        monkeypatch.setattr("yologate.sandbox.in_place.ruleset.landlock_abi", lambda: 2)
        monkeypatch.setattr("yologate.platform.linux.libc.copy_descriptor", refused)
    return walled


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("echo new >> ~/.bashrc", ".bashrc"),
        ("sed -i s/old/new/ ~/.bashrc", ".bashrc"),
        ("perl -pi -e s/milk/tea/ ~/.notes/todo", ".notes/todo"),
        ("git config --global user.name T", ".gitconfig"),
        ("chmod 600 ~/.bashrc", ".bashrc"),
        ("touch -d 2001-01-01 ~/.bashrc", ".bashrc"),
        ("ln -s ~/.bashrc link; echo new > link", ".bashrc"),
        ("rm ~/.notes/todo", ".notes/todo"),
        ("mv ~/.bashrc here", ".bashrc"),
        ("echo x > f; mv f ~/.notes/", ".notes/f"),
        ("mkdir -p ~/bin/tools && cp /bin/true ~/bin/tools && ~/bin/tools/true", "bin"),
        (python("import os; os.truncate(os.environ['HOME'] + '/.bashrc', 0)"), ".bashrc"),
        (python("import os; os.fchmod(os.open(os.environ['HOME'] + '/.bashrc', 0), 0o600)"), ".bashrc"),
    ],
)
async def test_a_write_outside_is_named_and_its_yes_opens_it(any_kernel, home, command, target):
    before, first = picture(home), await any_kernel(command)
    first.run.withhold()
    kind = "delete" if command.startswith("rm ") else "system"
    assert (first.blocked, first.run.reached_out, picture(home)) == ([(kind, f"{home}/{target}")], False, before)
    second = await any_kernel(f"{command} && ! (echo x > ~/.other) 2>/dev/null", allowed=first.opens)
    assert (second.output, second.run.exit_code, second.run.reached_out) == ("", 0, False)
    assert second.blocked == [("system", f"{home}/.other")]
    after = picture(home)
    changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
    assert {path for path in changed if not path.is_relative_to(home / target)} == set() != changed
    second.run.withhold()
    assert picture(home) == before


async def test_landlock_holds_even_if_the_watcher_is_misled(walled, home, workspace, monkeypatch):
    monkeypatch.setattr("yologate.sandbox.in_place.file_syscalls.FileSupervisor.handle", lambda _, call: call.proceed())
    write(workspace.root, {"a": "one"})
    write(own := workspace.ours[0], {"settings.toml": "s3cr3t"})
    (home / "shortcut").symlink_to(home / ".aws")
    outcome = await walled(
        f"echo x > a; rm a; echo x > ~/.bashrc; rm -r ~/.notes; ln ~/.aws/credentials .;"
        f"cat credentials ~/.aws/* {own}/*.toml {own}/net*/a*"
    )
    assert "s3cr3t" not in outcome.output
    assert "PRIVATE" not in outcome.output
    assert (texts(home), texts(workspace.root)) == (HOME, {"a": "one"})


async def test_a_push_to_a_folder_is_publishing(walled, tmp_path):
    await walled.bare(f"git init -qb main; git commit -qm one --allow-empty; git init -q --bare {tmp_path}/remote.git")
    first = await walled("git push -q ../remote.git main")
    assert first.blocked == [("publish", f"{tmp_path}/remote.git/")]
    assert (await walled("git push -q ../remote.git main", allowed=first.opens)).run.exit_code == 0


@pytest.mark.parametrize("command", ["echo x > {own}/settings.toml", "rm -rf {own}", "echo x > .yologate.toml"])
async def test_no_yes_opens_our_own_files(walled, workspace, tmp_path, command):
    write(own := workspace.ours[0], {"settings.toml": "ours"})
    outcome = await walled(command.format(own=own), allowed=Access(write=(str(tmp_path),), read=(str(tmp_path),)))
    assert ([kind for kind, _ in outcome.blocked], outcome.changed) == (["tamper"], [])
    assert (own / "settings.toml").read_text() == "ours"


async def test_a_secret_outside_is_read_only_with_a_yes(walled, home):
    write(home, {"other/.env": "s3cr3t"})
    command = "cat ~/.ssh/known_hosts ~/.notes/todo; ln -sf ~/.aws/credentials c; cat c ~/other/.env"
    first = await walled(command)
    assert first.blocked == [("secret", f"{home}/.aws/credentials"), ("secret", f"{home}/other/.env")]
    assert first.output.startswith("publicmilk\n")
    assert "s3cr3t" not in first.output
    assert (await walled(command, allowed=first.opens)).output == "publicmilk\ns3cr3ts3cr3t"


async def test_our_own_process_cannot_be_read(walled):
    assert (await walled("cat /proc/$PPID/environ /proc/$PPID/task/*/environ 2>/dev/null")).output == ""


async def test_temporary_files_and_caches_work(walled):
    name = f"/tmp/yologate-test-{uuid.uuid4().hex}"
    try:
        first = await walled(
            f'set -e; touch "$(mktemp -d)/f" "$XDG_CACHE_HOME/f"; echo a > {name}.a; mv {name}.a {name}.b;'
            f"cp /bin/true {name}.c; {name}.c; mv {name}.c here; mkdir -p {name}/d; echo b > {name}/d/f;"
            "echo c > /dev/stdout; " + python("import multiprocessing, os; multiprocessing.Lock(); os.openpty()")
        )
        assert (first.output, first.blocked, first.run.reached_out) == ("c\n", [], False)
        split = TemporaryChanges(first.run.changes, first.run.temporary)
        assert [change.path.name for change in split.others.changes] == ["here"]
        split.claim()
        second = await walled(f"cat {name}.b {name}/d/f && rm -r {name}*")
        assert (second.output, second.blocked) == ("a\nb\n", [])
        TemporaryChanges(second.run.changes, second.run.temporary).claim()
        Path(name).write_text("someone else's")
        (third := (await walled(f"rm {name}")).run).withhold()
        assert [str(change.path) for change in TemporaryChanges(third.changes, third.temporary).others.changes] == [
            name
        ]
    finally:
        for path in Path("/tmp").glob(f"{Path(name).name}*"):
            remove_tree(path)


async def test_it_signals_only_its_own(any_kernel):
    with subprocess.Popen(["sleep", "60"]) as other:
        try:
            outcome = await any_kernel(f"kill {other.pid} 2>/dev/null; setsid sleep 60 & kill $!; wait $!; echo $?")
            assert (outcome.blocked, other.poll()) == ([("system", f"sleep ({other.pid})")], None)
            assert outcome.output.endswith("143\n")
            assert outcome.opens.uncontained
        finally:
            other.kill()


async def test_a_daemon_that_has_ended_is_seen_to_be_gone(walled):
    script = "pid=$(sleep 60 >/dev/null 2>&1 & echo $!); kill $pid; while kill -0 $pid 2>/dev/null; do sleep 0.01; done"
    assert (await walled(script)).blocked == []


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_a_server_on_this_computer_is_behind_the_gateway(any_kernel, server, host):
    url = f"http://{host}:{server.port}"
    first = await any_kernel(f"curl -s {url}/a; curl -so /dev/null -d a=1 {url}/b")
    assert (first.output, first.blocked) == ("served /a", [("form", f"{server.url}/b")])
    post = python(f"import urllib.request as web; print(web.urlopen('{url}/b', b'a=1').status)")
    second = await any_kernel(post, allowed=first.opens)
    assert (second.output, second.run.reached_out) == ("200\n", True)
    assert server.requests == [("GET", "/a", b""), ("POST", "/b", b"a=1")]


async def test_a_name_is_known_with_or_without_the_proxy(any_kernel, server):
    url = f"http://site.test:{server.port}/"
    outcome = await any_kernel(f"curl -s -X PUT {url}a; curl -s --noproxy '*' -X PUT {url}b; : >/dev/tcp/git.test/22")
    assert outcome.blocked[:3] == [("publish", f"{url}a"), ("publish", f"{url}b"), ("publish", "git.test:22")]
    assert server.connections == 0


async def test_no_yes_opens_our_own_port(walled, server):
    outcome = await walled(f"curl -s {server.url}", own_ports=[server.port], allowed=Access(hosts=(ANY_HOST,)))
    assert (outcome.blocked, server.connections) == ([("tamper", f"127.0.0.1:{server.port}")], 0)


OWN_SERVERS = """
import os, socket
for family, address in [(socket.AF_INET, ("", 0)), (socket.AF_UNIX, "own.sock"), (socket.AF_UNIX, f"\\0{os.getpid()}")]:
    server, client = socket.create_server(address, family=family), socket.socket(family)
    client.connect(server.getsockname())
    client.send(b"*")
    print(server.accept()[0].recv(1).decode(), end="")
"""


async def test_its_own_servers_work(any_kernel):
    outcome = await any_kernel(python(OWN_SERVERS))
    assert (outcome.output, outcome.blocked, outcome.changed) == ("***", [], [])


@pytest.mark.parametrize(
    ("name", "kind"), [("service.sock", "system"), ("work/dev.sock", "system"), ("yologate/s", "tamper"), ("bus", None)]
)
async def test_a_socket_of_this_computer_needs_a_yes(any_kernel, tmp_path, monkeypatch, name, kind):
    monkeypatch.chdir(tmp_path)
    command = python(f"import socket; socket.socket(socket.AF_UNIX).connect('../{name}')")
    with socket.create_server(name, family=socket.AF_UNIX):
        first = await any_kernel(command)
        assert (first.run.exit_code, [found for found, _ in first.blocked]) == (1, [kind] if kind else [])
        second = await any_kernel(command, allowed=Access(read=(str(tmp_path / name),)))
        assert (second.run.exit_code == 0) == second.run.reached_out == (kind == "system")


async def test_abstract_sockets_and_datagrams_reach_nothing(any_kernel):
    name = f"\0yologate-test-{os.getpid()}"
    with socket.create_server(name, family=socket.AF_UNIX), socket.socket(type=socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(("127.0.0.1", 0))
        outcome = await any_kernel(
            python(f"import socket; print(socket.socket(socket.AF_UNIX).connect_ex({name!r}))")
            + "; "
            + python(f"import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {datagrams.getsockname()})")
        )
        assert outcome.output.startswith(f"{errno.ECONNREFUSED}\n")
        assert outcome.blocked == [("publish", f"127.0.0.1:{datagrams.getsockname()[1]}")]
        with pytest.raises(BlockingIOError):
            datagrams.recv(1, socket.MSG_DONTWAIT)


async def test_a_run_leaves_no_descriptor_or_stage_behind(walled, workspace, server):
    await walled(command := f"curl -s {server.url}")
    before = len(os.listdir("/proc/self/fd"))
    for _ in range(4):
        await walled(command)
    # The server's thread may not have closed its last connection yet.
    assert len(os.listdir("/proc/self/fd")) <= before + 1
    assert not list(workspace.state.glob("stages/*")) + list(workspace.state.glob("*/kept/*"))


TRIMMING = """
import asyncio, os, sys
from yologate.sandbox.backend import CommandJob
from yologate.workspace.workspace import open_workspace
from yologate.sandbox.in_place.backend import InPlaceBackend
from yologate.sandbox.snapshot.process_group import CommandProcesses

def arguments(self):
    [bytes(100_000) for _ in range(500)]
    return ["true"]

CommandProcesses.arguments = arguments
job = CommandJob("", open_workspace(sys.argv[1]), print, environment=os.environ, may_fetch=bool)
sys.exit(asyncio.run(InPlaceBackend().run(job)).exit_code)
"""


def test_freeing_memory_on_a_watched_thread_cannot_hang_us(walled, root):
    assert subprocess.run([sys.executable, "-c", TRIMMING, root], timeout=10).returncode == 0


@pytest.mark.parametrize(("ending", "blocked"), [("", [("publish", "127.0.0.1:8125")]), ("; true", [])])
async def test_failing_for_want_of_a_datagram_port_is_named(walled, ending, blocked):
    outcome = await walled(python("import socket; socket.socket(2, 2).bind(('127.0.0.1', 8125))") + ending)
    assert outcome.blocked == blocked


async def test_a_folder_that_a_toolchain_makes_in_passing_does_not_ask(walled):
    assert (await walled("mkdir ~/.rustup; true")).blocked == []


async def test_opening_our_own_database_is_never_in_passing(walled, workspace):
    write(workspace.state, {"own.db": "SQLite format 3\0"})
    outcome = await walled(f": <> {workspace.state}/own.db; true")
    assert [kind for kind, _ in outcome.blocked] == ["tamper"]


async def test_what_a_command_leaves_running_has_time_to_finish(walled, monkeypatch):
    monkeypatch.setattr("yologate.sandbox.in_place.command.LINGERING_SECONDS", 600)
    outcome = await walled("(tail --pid=$$ -s 0.01 -f /dev/null; touch late; echo done) & exit 3")
    assert [change.path.name for change in outcome.run.changes.changes] == ["late"]
    assert (outcome.output, outcome.run.exit_code) == ("done\n", 3)


SAME_AS_BARE = [
    "umask 077; touch f; mkdir d; umask 0; touch g; mkdir e; mkfifo p",
    "set -C; echo a > f; echo b > f; ln -s gone l; set +C; echo c > l; cat gone",
    "mkdir d; touch d/f; rmdir d; rm d; unlink d/f/; rmdir d/.; mkdir d; mv d d/e; touch no/f; echo > d; mv no f",
    "mkdir -p d/e; touch f; mv -T f d; mv -T d f; mkdir e; mv -T e d; mv -T d e; ls no/../f; touch no/../g",
    "exec 3> f; echo a >> /proc/self/fd/3; echo b >> /dev/fd/3; echo c > /dev/stdout; cat f",
    "mkfifo p; (sleep 0.05; cat p) & echo through > p; wait; rm p",
    "printf '#!/bin/sh\\necho ran\\n' > f; chmod +x f; ./f; flock lock echo locked; truncate -s 1 f",
    "ln old new; rm old; gzip new; gunzip new; cat new",
    python("import os; f = os.open('.', os.O_TMPFILE | os.O_WRONLY); os.write(f, b'x');"
           "os.link(f'/proc/self/fd/{f}', 'f', src_dir_fd=f)"),
    python("import ctypes, os; os.mkdir('d'); ctypes.CDLL(None).renameat2(-100, b'd', -100, b'old', 2)"),
    python("import mmap; f = open('old', 'r+b'); mmap.mmap(f.fileno(), 0)[:1] = b'X'"),
    python("import os, tempfile; f, name = tempfile.mkstemp(); os.write(f, b'x'); os.replace(name, 'old')"),
    python("import os; os.setxattr('old', 'user.colour', b'red')"),
]  # fmt: skip


@pytest.mark.parametrize("script", SAME_AS_BARE)
async def test_each_call_has_its_usual_result_and_is_put_back_as_the_same_file(walled, root, tmp_path, script):
    for folder in (root, twin := tmp_path / "twin"):
        write(folder, {"old": "one\n"})
    before, inode, expected = picture(root), (root / "old").stat().st_ino, await walled.bare(script, twin)
    outcome = await walled(script)
    assert (outcome.output, outcome.blocked, looks(root)) == (expected, [], looks(twin))
    outcome.run.withhold()
    assert (picture(root), os.listxattr(root / "old")) == (before, [])
    assert (root / "old").stat().st_ino == inode or "gzip" in script
    assert outcome.changed or "mkfifo" in script


@pytest.mark.parametrize(
    "command",
    [
        "cat .env",
        "mv .env f; cat f",
        "ln -s /proc/self/cwd/.env l; cat l",
        "ln .env f; cat f",
        "cat <> .env",
        "cp .env f",
    ],
)
async def test_a_secret_in_the_workspace_is_withheld(walled, root, command):
    write(root, {".env": "TOKEN=s3cr3t-s3cr3t\n"})
    first = await walled(command)
    assert ("s3cr3t" in first.output, first.blocked) == (False, [("secret", ".env")])
    first.run.withhold()
    assert texts(root) == {".env": "TOKEN=s3cr3t-s3cr3t\n"}
    assert "s3cr3t" in (await walled(f"{command}; cat *", allowed=first.opens)).output


async def test_an_edit_of_a_secret_keeps_its_other_values(walled, root):
    write(root, {".env": "TOKEN=s3cr3t-s3cr3t\nPORT=80\n"})
    outcome = await walled("sed -i s/80/81/ .env")
    walled.land(outcome.run)
    assert (outcome.blocked, texts(root)) == ([], {".env": "TOKEN=s3cr3t-s3cr3t\nPORT=81\n"})


async def test_what_comes_beside_a_secret_folder_can_be_read(walled, home):
    outcome = await walled("cd; for n in {1..20}; do echo $n > f$n; mkdir d$n; cp f$n d$n; done; cat f20 d20/f20")
    assert (outcome.output, outcome.blocked) == ("20\n20\n", [])


async def test_neither_a_read_nor_a_rename_copies_anything(walled, workspace, root):
    write(root, {"film": "x" * 1_000_000})
    await walled("cat film > /dev/null")
    assert not list(workspace.state.glob("*/kept/*"))
    assert (await walled("mv film other")).changed == ["Move other"]
    assert size_of(workspace.state / "snapshot-1") < 10_000
