"""Where the control socket is: in the data folder."""

import socket

from yologate.platform import local_socket
from yologate.platform.folders import data_folder


def dial() -> socket.socket | None:
    """None if no process hosts the runtime."""
    return local_socket.connect(data_folder())
