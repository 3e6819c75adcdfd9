"""Which ports and sockets of this computer a standing permission can name."""

import contextlib
import os
import re

from yologate.network.addresses import is_loopback
from yologate.network.destination import Destination
from yologate.protocol.effects import Permission
from yologate.workspace.sensitive_paths import compile_patterns

# SMTP, IMAP, POP, IRC and XMPP.
MESSAGE_PORTS = frozenset({25, 465, 587, 1025, 2525, 143, 993, 110, 995, 6667, 6697, 5222, 5223})
# Log-ins and remote desktops, proxies, container engines and clusters, and debuggers, which run anything.
_POWERFUL_PORTS = frozenset({22, 23, 2222, 3389, 5900, 1080, 3128, 8118, 9050, 2375, 2376, 6443, 10250, 9222, 9229})
_POWERFUL_SOCKETS = compile_patterns(
    """
    docker* .docker podman* containerd* crio* buildkit* libvirt* lxd incus .colima .lima .orbstack snapd* systemd
    tailscale* tmux-* screen .ssh/* nvim* emacs* vscode* postfix signal-cli
    """.split()  # noqa: SIM905
)
# What listens for these is somewhere else, or runs anything.
_RELAYS = re.compile(
    r"(auto)?sshd?|kubectl|oc|socat|n?cat|nc|stunnel\d?|cloudflared|ngrok|frpc|tsh|tor|(docker|container)d|podman"
    r"|tmux.*|screen|.*(tunnel|session-manager|sql.proxy).*|fly(ctl)?|squid|tinyproxy|privoxy|clash.*|v2ray|xray"
)


def port_permission(destination: Destination) -> Permission | None:
    if not is_loopback(destination.host) or destination.port in MESSAGE_PORTS | _POWERFUL_PORTS:
        return None
    return Permission("service", f"127.0.0.1:{destination.port}") if destination.port else None


def socket_permission(path: str) -> Permission | None:
    return None if _POWERFUL_SOCKETS.search(path) or not path.isprintable() else Permission("service", path)


def port_of(permission: Permission) -> int:
    """0 for a socket, and for another kind of permission."""
    is_port = permission.kind == "service" and not os.path.isabs(permission.target)
    return int(permission.target.rpartition(":")[2]) if is_port else 0


def is_relayed(permission: Permission) -> bool:
    """Whether the program that listens there now is a tunnel or the like. Another user's cannot be seen."""
    import psutil

    port = port_of(permission)
    with contextlib.suppress(psutil.AccessDenied):
        for it in psutil.net_connections("tcp" if port else "unix"):
            is_there = (
                it.status == psutil.CONN_LISTEN and it.laddr[1:] == (port,)
                if port
                else str(it.laddr) == permission.target
            )
            with contextlib.suppress(psutil.Error):
                if is_there and it.pid and _RELAYS.fullmatch(psutil.Process(it.pid).name()):
                    return True
    return False
