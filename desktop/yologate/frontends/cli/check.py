"""`yologate check`: explains a verdict or a phrase, and runs nothing."""

import os
import sys
from collections.abc import Callable
from typing import Any

import msgspec

from yologate.frontends.cli.chat_json import read_json_line
from yologate.frontends.cli.output import print_json
from yologate.protocol.errors import YologateError
from yologate.runtime.feature import tool_groups

Checker = Callable[[str], dict[str, Any]]


def command_checker(folder: str, yolo: bool) -> Checker:
    import asyncio

    from yologate.approval.dry_run import DryRun
    from yologate.policy.folders import workspace_in
    from yologate.sandbox.backend_choice import choose_backend
    from yologate.tools.catalogue import Catalogue

    preview = DryRun(
        workspace_in(folder), asyncio.run(choose_backend()).backend, os.environ, Catalogue(tool_groups()).tools
    )
    return lambda command: preview.of(command, yolo)._asdict()


def check_phrase(text: str) -> dict[str, Any]:
    from yologate.policy.consent.reader import read_consent

    consent = read_consent(text)
    return {
        "label": consent.label,
        "offer": bool(consent.offer),
        "words": consent.words,
        "task": bool(consent.task),
        "seconds": consent.seconds,
        "for_task": consent.for_task,
        "problem": consent.problem,
    }


def check_lines(check: Checker, field: str, unreadable: dict[str, Any]) -> bool:
    """Answers every line, a bad one too, so that answers stay in step with questions. False if any was bad."""
    shape = msgspec.defstruct("Line", [(field, str)])
    all_read = True
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if given := read_json_line(line, shape):
                print_json(check(getattr(given, field)))
        except YologateError as error:
            all_read = False
            print_json(unreadable | {"error": f"line {number}: {error}"})
    return all_read
