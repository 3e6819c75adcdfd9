"""Each module or package here is a set: it has a list named TASKS. The runner and the test find it by its name."""

import importlib
import pkgutil

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def load(name):
    return importlib.import_module(f"{__name__}.{name}").TASKS
