"""Runs each command on a copy-on-write view of the workspace, and reads off what it changed."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from yologate.host.language import tr
from yologate.host.threads import finished
from yologate.protocol.errors import YologateError
from yologate.workspace.backend import Job, Run, UncontainableError
from yologate.workspace.caches import using_caches
from yologate.workspace.journal.files import remove_tree
from yologate.workspace.linux import stragglers
from yologate.workspace.network.gateway import Gateway
from yologate.workspace.overlay.limits import Limits, forget_old_files
from yologate.workspace.overlay.rehearsal import Rehearsal
from yologate.workspace.overlay.sandbox import Sandbox
from yologate.workspace.overlay.servers import OFFERING_SOCKETS
from yologate.workspace.overlay.socket_calls import OPENING_SOCKETS, PROXY_PORT
from yologate.workspace.overlay.world import CERTIFICATES, World
from yologate.workspace.programs import trusted_program

GRACE_SECONDS = 1

# Takes sandboxes down once their commands have been answered.
_janitor = ThreadPoolExecutor(2, "janitor")


def _prepare(job: Job, stage: Path, gateway: Gateway) -> tuple[World, Sandbox]:
    world = World(job, stage, gateway.certificates)
    programs = trusted_program("bwrap", job.workspace), trusted_program("bash", job.workspace)
    environment = {**job.environment, **gateway.environment(PROXY_PORT, CERTIFICATES), **world.environment}
    prelude = f"{OPENING_SOCKETS} || exit 126"
    if job.background:
        # A server that the command puts in the background is what it was started for.
        prelude += f"; {OFFERING_SOCKETS}; trap wait EXIT"
    options = [*world.layout.arguments(), "--chdir", str(job.workspace.root)]
    return world, Sandbox(programs, options, environment, prelude, job.command, waits_for_stragglers=not job.background)


async def _attend(job: Job, sandbox: Sandbox, rehearsal: Rehearsal, stage: Path) -> None:
    """Returns when the command has ended, or has to be."""
    limits = Limits(stage, rehearsal)
    stopped, exceeded = asyncio.create_task(job.stop.wait()), asyncio.create_task(limits.exceeded())
    tasks: list[asyncio.Task[Any]] = [stopped, exceeded]
    if not job.background and job.ask is None:
        tasks.append(asyncio.create_task(rehearsal.stuck.wait()))
    try:
        await asyncio.wait([sandbox.exited, *tasks], return_when=asyncio.FIRST_COMPLETED)
        if exceeded.done():
            raise exceeded.result()
        if stopped.done():
            await sandbox.ask_to_end()
            await asyncio.wait([sandbox.exited], timeout=GRACE_SECONDS)
    finally:
        for task in tasks:
            task.cancel()


async def _end(sandbox: Sandbox, rehearsal: Rehearsal) -> None:
    try:
        await sandbox.end()
    finally:
        await rehearsal.sockets.close()
        await rehearsal.stop_following()


class OverlayBackend:
    name = "overlay"
    rehearses = True
    walled = True

    async def run(self, job: Job) -> Run:
        stage = job.workspace.new_stage()
        try:
            with using_caches(job.workspace):
                return await self._run(job, stage)
        except BaseException:
            await finished(asyncio.to_thread(remove_tree, stage))
            raise

    async def _run(self, job: Job, stage: Path) -> Run:
        gateway = Gateway(job)
        try:
            world, sandbox = await finished(asyncio.to_thread(_prepare, job, stage, gateway))
        except OSError as error:
            raise _cannot_set_up(error) from error
        rehearsal = Rehearsal(world, gateway, asyncio.get_running_loop())
        try:
            sandbox.start(bool(world.masks.unsearched), rehearsal.handle, rehearsal.hear)
            try:
                await _attend(job, sandbox, rehearsal, stage)
            finally:
                await finished(_end(sandbox, rehearsal))
            run = await finished(asyncio.to_thread(rehearsal.conclude, sandbox.exited.result(), stage))
        except OSError as error:
            if rehearsal.files is None:
                raise _cannot_set_up(error) from error
            raise YologateError(tr("What the command changed could not be read: {cause}", cause=error)) from error
        finally:
            _janitor.submit(rehearsal.release)
        _janitor.submit(forget_old_files, world.scratch, world.layout)
        rehearsal.tell([*rehearsal.notices, stragglers.notice()] if sandbox.had_stragglers else rehearsal.notices)
        return run


def _cannot_set_up(error: OSError) -> UncontainableError:
    return UncontainableError(tr("The sandbox could not be set up: {cause}", cause=error))


async def overlay_problem() -> str:
    """Why this backend does not work here, and what would make it. Empty if it does."""
    from yologate.workspace.overlay.probe import find_problem

    return await find_problem(OverlayBackend())
