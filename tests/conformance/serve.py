"""`yologate serve`, with the waits of the channels shortened, and requests that expire after the given seconds."""

import sys

import pytest

from tests.support.channels import quicken
from yologate.__main__ import main
from yologate.approval import pending_requests

if __name__ == "__main__":
    quicken(pytest.MonkeyPatch())
    pending_requests.EXPIRY_SECONDS = float(sys.argv[1])
    sys.argv[1:] = ["serve"]
    main()
