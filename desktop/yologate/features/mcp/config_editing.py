"""Adds servers to the user's file, and takes them out. For a worker thread."""

from yologate.features.mcp import config
from yologate.features.mcp.variables import forget_secrets, keyring_names, with_secrets_in_keyring
from yologate.protocol.errors import YologateError
from yologate.text.translation import tr


def add_servers(text: str) -> list[str]:
    """All of them or none."""
    added = config.table_of(config.parse(text))
    if not added:
        raise YologateError(tr("There is no server in it."))
    table = config.table_of(document := config.read_for_change())
    for name, written in added.items():
        try:
            if name in table:
                raise YologateError(tr("A server has this name already. Remove that one first."))
            table[name] = with_secrets_in_keyring(written)
        except YologateError as error:
            raise YologateError(f"{name}: {error}") from None
    config.write(document)
    return list(added)


def remove_server(name: str) -> None:
    removed = config.table_of(document := config.read_for_change()).pop(name, None)
    config.write(document)
    # The user may have copied one to another server.
    forget_secrets(keyring_names(removed) - keyring_names(document))
