"""A contract for import-linter, whose own contracts see modules but not the names that are used from them."""

import ast
from pathlib import Path

from importlinter import Contract, ContractCheck, fields, output

SOURCE = Path(__file__).parents[2] / "desktop"
PLATFORM_CHECKS = {"sys.platform", "os.name", "os.uname", "platform.system", "platform.machine", "platform.uname"}


def platform_checks(code):
    """The lines that ask which system this is."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            names = {f"{node.value.id}.{node.attr}"}
        elif isinstance(node, ast.ImportFrom):
            names = {f"{node.module}.{alias.name}" for alias in node.names}
        else:
            continue
        if names & PLATFORM_CHECKS:
            yield node.lineno


class PlatformChecks(Contract):
    allowed = fields.ListField(subfield=fields.StringField())

    def check(self, graph, verbose):
        allowed = [SOURCE.joinpath(*name.split(".")) for name in self.allowed]
        found = [
            f"{path.relative_to(SOURCE)}:{line}"
            for path in sorted(SOURCE.rglob("*.py"))
            if not any(map(path.with_suffix("").is_relative_to, allowed))
            for line in platform_checks(path.read_bytes())
        ]
        return ContractCheck(kept=not found, metadata={"found": found})

    def render_broken_contract(self, check):
        for place in check.metadata["found"]:
            output.print_error(place, bold=False)
