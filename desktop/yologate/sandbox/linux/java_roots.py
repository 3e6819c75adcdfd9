"""Java reads no variable for its root certificates. It is handed the gateway's as it opens its own."""

import os

from yologate.network.certificate_authority import certificate_bundle, java_trust_store, users_roots
from yologate.network.permissions import NetworkPermissions
from yologate.platform.linux.libc import memfd_create
from yologate.sandbox.linux.seccomp import Syscall


def serve_java_roots(call: Syscall, path: str, permissions: NetworkPermissions) -> bool:
    """For an open that only reads. False, with the call unanswered, for any other file."""
    # A host that is open to it shows its own certificate, which may need the user's own store.
    if not path.endswith("/cacerts") or permissions.job.allowed.hosts or not os.path.isfile(path):
        return False
    if not os.readlink(f"/proc/{call.thread}/exe").endswith("/java"):
        return False
    permissions.has_own_roots = True
    store = java_trust_store(certificate_bundle(users_roots(permissions.job.environment)))
    os.pwrite(descriptor := memfd_create("roots"), store, 0)
    call.succeed_with_descriptor(descriptor, close_on_exec=True)
    return True
