"""What the core needs to know of a feature that takes the owner's answers from chat apps."""

from abc import ABC, abstractmethod
from collections.abc import Collection

from yologate.protocol.feature import FeatureData, installed


class ChatFeature(FeatureData, ABC):
    # The `via` of each of its chat apps.
    chat_apps: Collection[str]

    @abstractmethod
    def chat_title(self, via: str) -> str: ...

    @abstractmethod
    def may_allow_anything(self) -> bool:
        """If not, a yes from a chat counts only for routine work."""


def chat_feature(via: str) -> ChatFeature | None:
    return next((it for it in installed() if isinstance(it, ChatFeature) and via in it.chat_apps), None)
