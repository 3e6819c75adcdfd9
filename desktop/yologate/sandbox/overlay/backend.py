"""Runs each command on a copy-on-write view of the workspace, and reads off what it changed."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from yologate.network.gateway import Gateway
from yologate.platform.system_programs import ProgramMissingError
from yologate.platform.threads import finished
from yologate.protocol.errors import YologateError
from yologate.sandbox.backend import Backend, CommandJob, CommandRun, UncontainableError
from yologate.sandbox.cache_limits import using_caches
from yologate.sandbox.overlay import lingering_processes
from yologate.sandbox.overlay.bubblewrap import Bubblewrap
from yologate.sandbox.overlay.mount_plan import MountPlan, workspace_problem
from yologate.sandbox.overlay.probe import find_problem
from yologate.sandbox.overlay.resource_limits import limit_exceeded
from yologate.sandbox.overlay.run import OverlayExecution, cannot_set_up
from yologate.text.translation import tr
from yologate.undo.files import remove_tree
from yologate.workspace.workspace import Workspace

GRACE_SECONDS = 1

# Takes sandboxes down once their commands have been answered.
_cleanup = ThreadPoolExecutor(2, "sandbox-cleanup")


async def _wait_for_end(job: CommandJob, sandbox: Bubblewrap, execution: OverlayExecution) -> None:
    """Returns when the command has ended, or has to be."""
    stopped, exceeded = asyncio.create_task(job.stop.wait()), asyncio.create_task(limit_exceeded(execution))
    tasks: list[asyncio.Task[Any]] = [stopped, exceeded, asyncio.create_task(execution.given_up.wait())]
    try:
        await asyncio.wait([sandbox.exited, *tasks], return_when=asyncio.FIRST_COMPLETED)
        if exceeded.done():
            raise YologateError(exceeded.result())
        if stopped.done():
            await sandbox.ask_to_end()
            await asyncio.wait([sandbox.exited], timeout=GRACE_SECONDS)
    finally:
        for task in tasks:
            task.cancel()


async def _end(sandbox: Bubblewrap, execution: OverlayExecution) -> None:
    try:
        await sandbox.end()
    finally:
        await execution.sockets.close()


class OverlayBackend(Backend):
    name = "overlay"
    copy_on_write = True
    is_sandboxed = True

    async def problem(self) -> str:
        return await find_problem(self)

    def workspace_problem(self, workspace: Workspace) -> str:
        return workspace_problem(workspace)

    async def run(self, job: CommandJob) -> CommandRun:
        assert not job.background and not job.allowed.write, "Such a command runs in place."
        stage = job.workspace.new_stage()
        try:
            with using_caches(job.workspace):
                return await self._run(job, stage)
        except BaseException:
            await finished(asyncio.to_thread(remove_tree, stage))
            raise

    async def _run(self, job: CommandJob, stage: Path) -> CommandRun:
        gateway = Gateway(job)
        try:
            plan = await finished(asyncio.to_thread(lambda: MountPlan(job, stage, gateway.certificates)))
            sandbox = await asyncio.to_thread(Bubblewrap, plan, gateway)
        except ProgramMissingError as error:
            raise UncontainableError(str(error)) from error
        except OSError as error:
            raise cannot_set_up(error) from error
        execution = OverlayExecution(plan, gateway)
        try:
            sandbox.start(execution.handle, execution.on_output, execution.on_left_running)
            try:
                await _wait_for_end(job, sandbox, execution)
            finally:
                await finished(_end(sandbox, execution))
            run = await finished(asyncio.to_thread(execution.result, sandbox.exited.result()))
        except OSError as error:
            if execution.files is None:
                raise cannot_set_up(error) from error
            raise YologateError(tr("What the command changed could not be read: {cause}", cause=error)) from error
        except YologateError:
            await finished(asyncio.to_thread(plan.private.state_copies.take_back))
            raise
        finally:
            _cleanup.submit(execution.release)
        if sandbox.had_lingering:
            execution.notices.append(lingering_processes.notice())
        execution.print_notices()
        return run
