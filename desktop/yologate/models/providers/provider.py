"""What a model provider supplies: its SDK, its address, and which wire format a model is asked in."""

from abc import abstractmethod
from typing import ClassVar

from yologate.models.endpoint import Endpoint, Sdk
from yologate.models.errors import Refusal
from yologate.models.wire.wire_format import Abilities, WireFormat


class ModelProvider(Sdk):
    own_url: ClassVar[str]
    models_path: ClassVar = "/models"

    @abstractmethod
    async def abilities(self, endpoint: Endpoint, name: str) -> Abilities: ...

    @abstractmethod
    def wire_format(self, host: str, name: str, abilities: Abilities) -> type[WireFormat]: ...

    def instead_of(self, used: type[WireFormat], refusal: Refusal) -> type[WireFormat] | None:
        """The format that this refusal shows the server to want, if it shows one."""
        return None
