import contextlib

import pytest

from yologate.undo.journal import Journal


@pytest.fixture
def journal(workspace):
    with contextlib.closing(Journal(workspace, 10**9, 10**9)) as opened:
        yield opened


@pytest.fixture
def root(workspace):
    return workspace.root
