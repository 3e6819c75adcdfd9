import msgspec
import pytest

from yologate.frontends.control import frames
from yologate.frontends.web import page_requests
from yologate.protocol.errors import YologateError
from yologate.protocol.local_commands import LocalCommand


@pytest.mark.parametrize("kind", LocalCommand.__subclasses__(), ids=lambda kind: kind.__name__)
def test_neither_the_socket_nor_a_page_can_name_one(kind):
    data = msgspec.Raw(msgspec.json.encode({"type": kind.__name__.lower()}))
    with pytest.raises(msgspec.ValidationError, match="Invalid value"):
        frames.read_command(data)
    with pytest.raises(YologateError, match="Invalid value"):
        page_requests.read_command(data)
