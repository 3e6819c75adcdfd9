"""How a background command is named to the user."""

from collections.abc import Sequence

from yologate.text.formatting import one_line
from yologate.text.translation import tr


def ports_text(ports: Sequence[int]) -> str:
    numbers = ", ".join(map(str, ports))
    if len(ports) > 1:
        return tr("ports {numbers}", numbers=numbers)
    return numbers and tr("port {numbers}", numbers=numbers)


def command_text(command: str, ports: Sequence[int]) -> str:
    return one_line(command, 100) + (f" ({ports_text(ports)})" if ports else "")
