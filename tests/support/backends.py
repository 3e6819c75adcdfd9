"""Runs a test on each containment backend that works here, and on every one that CI says must."""

import asyncio
import functools
import os
from unittest import mock

import pytest

from yologate.sandbox.backend_choice import choose_backend

REQUIRED = os.environ.get("YOLOGATE_TEST_BACKENDS", "").split(",")

on_walled_backends = pytest.mark.parametrize("backend", ["overlay", "snapshot"], indirect=True)
on_every_backend = pytest.mark.parametrize("backend", ["overlay", "snapshot", "none"], indirect=True)


def on_backend(name):
    return pytest.mark.parametrize("backend", [name], indirect=True)


@functools.cache
def _problem(name):
    with mock.patch.dict(os.environ, YOLOGATE_BACKEND="overlay"):
        choice = asyncio.run(choose_backend(name))
    return "" if choice.backend.name == name else choice.problem or "It does not exist on this system."


def use_backend(name, monkeypatch):
    if problem := _problem(name):
        (pytest.fail if name in REQUIRED else pytest.skip)(problem)
    monkeypatch.setenv("YOLOGATE_BACKEND", name)
    return name
