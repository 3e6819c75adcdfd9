import os
import shutil

import pytest

from tests.policy.changes.project import Project, build_repository


@pytest.fixture(scope="session")
def repository_template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("template")
    build_repository(folder)
    return folder


@pytest.fixture
def folder(workspace):
    """An empty workspace with no git."""
    return Project(workspace)


@pytest.fixture
def project(workspace, repository_template):
    """A git repository with a remote, branches, a stash, uncommitted work and ignored output."""
    shutil.copytree(repository_template / "work", workspace.root, dirs_exist_ok=True, symlinks=True)
    os.symlink(repository_template / "remote.git", workspace.root.parent / "remote.git")
    return Project(workspace)
