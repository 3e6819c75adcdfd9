import re
from pathlib import Path

PROJECT = Path(__file__).parents[2]


def test_the_bundle_runs_every_helper_module_that_the_source_starts():
    source = "".join(path.read_text(encoding="utf-8") for path in (PROJECT / "desktop").rglob("*.py"))
    started = set(re.findall(r'helper_command\(\s*"([\w.]+)"', source))
    entry = (PROJECT / "packaging" / "bundle" / "yologate_main.py").read_text(encoding="utf-8")
    assert started
    assert started == set(re.findall(r'case \["--helper", "([\w.]+)"\]:\n.*\n +from \1 import main', entry))
