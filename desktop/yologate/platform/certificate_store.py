"""The root certificates that the system keeps elsewhere than in files."""

import ssl
import sys


def load_certificate_store(context: ssl.SSLContext) -> None:
    # On other systems this would add OpenSSL's default file, which the user may have replaced on purpose.
    if sys.platform == "win32":
        context.load_default_certs()
