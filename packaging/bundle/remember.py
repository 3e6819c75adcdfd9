"""Runs before PyInstaller's own start-up code, which changes the environment: it drops VIRTUAL_ENV, for one."""

import os

given_environment = dict(os.environ)
