import subprocess
import sys

import pytest

STARTED_WITH = """
import resource, sys, yologate.features.registry
from yologate.runtime.thread import RuntimeThread
resource.setrlimit(resource.RLIMIT_NOFILE, (int(sys.argv[1]), int(sys.argv[2])))
RuntimeThread().close()
print(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""


@pytest.mark.parametrize(("soft", "hard", "expected"), [(256, 1024, 1024), (256, 256, 256), (1024, 1024, 1024)])
def test_a_low_limit_on_descriptors_is_raised_where_it_may_be(soft, hard, expected):
    assert int(subprocess.check_output([sys.executable, "-c", STARTED_WITH, str(soft), str(hard)])) == expected
