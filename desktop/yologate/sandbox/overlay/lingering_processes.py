"""Processes that are still at work when their shell ends, as in `make &` or `tee >(gzip > out.gz)`."""

from yologate.text.translation import tr

# Time to finish, so that their work is not applied half done. A server is ended after it.
SECONDS = 3.0


def notice() -> str:
    return tr("[What the command left running was ended. To keep it running, start it as a background command.]")
