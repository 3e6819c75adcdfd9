"""One command's network permissions: what is allowed, what was blocked, and asking the user for more."""

import asyncio
import contextlib
import functools
import hashlib
from collections import Counter

from yologate.config.package_registries import registry_hosts
from yologate.network.addresses import is_own_port
from yologate.network.destination import Destination, Url
from yologate.network.job import NetworkJob, RunWatch
from yologate.protocol.effects import ANY_HOST, Access, Effect
from yologate.text.translation import tr

MAX_BLOCKED = 100
_CONTENT = " sha256:"


class StoppedError(Exception):
    """An attempt that goes no further. Its text is the answer for the command."""

    def __init__(self, effect: Effect) -> None:
        super().__init__(
            tr("Yologate stopped this before it reached {target}. {reason}", target=effect.target, reason=effect.reason)
        )


def _canonical(request: str) -> str:
    method, _, rest = request.partition(" ")
    text, space, details = rest.partition(" ")
    try:
        url = Url.parse(text)
    except ValueError:
        return request
    # A direct connection is known by its address, whatever the command called it.
    if url.destination.host in ("localhost", "::1"):
        url = Url(url.scheme, Destination("127.0.0.1", url.destination.port), url.path)
    return f"{method.upper()} {url}{space}{details}"


def bound_to(request: str, *content: bytes) -> str:
    """A request that a yes opens only with this content."""
    digest = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in content))
    return f"{request}{_CONTENT}{digest.hexdigest()}"


class NetworkPermissions:
    def __init__(self, job: NetworkJob) -> None:
        self.job = job
        self.blocked: list[Effect] = []
        self.reached_out = False
        # "METHOD url", with how many times each may still be sent.
        self._requests: Counter[str] = Counter()
        # Hosts that the user has let this command fetch from, wherever they are.
        self.fetched_hosts: set[str] = set()
        # Repositories whose server has shown that it speaks git.
        self.repositories: set[str] = set()
        self._hosts: list[str] = []
        self._refused: set[Effect] = set()
        self._secrets: set[Effect] = set()
        self._one_question = asyncio.Lock()
        self.ask, self.is_repeatable, self.watch = job.ask, job.is_repeatable, RunWatch()
        # The requests that were stopped for a decoy in them, and the hosts that wanted the command to sign in.
        self.with_decoys: list[str] = []
        self.challengers: set[str] = set()
        # It trusts other roots than we do, so it may accept a server that we cannot verify.
        self.has_own_roots = False
        # Servers that are known to speak first.
        self.greeters: set[Destination] = set()
        self._open(job.allowed)

    @property
    def can_repeat(self) -> bool:
        return self.is_repeatable and not (self.reached_out or self.watch.has_acted())

    @property
    def can_ask(self) -> bool:
        return self.ask is not None and not self.can_repeat

    @property
    def will_repeat(self) -> bool:
        """Then nothing may happen for good in this run."""
        return self.can_repeat and bool(self.blocked or self.with_decoys or self.watch.was_stopped())

    @property
    def was_challenged(self) -> bool:
        return bool(self.challengers or self.with_decoys)

    @property
    def has_outlet(self) -> bool:
        """Whether a yes has left it a way out that it can still use."""
        return bool(self._hosts) or any(self._requests.values())

    def is_permitted(self, effect: Effect) -> bool:
        """Whether it may go ahead now, by a standing permission. For any thread."""
        return (
            bool(effect.permission) and not self.will_repeat and self.job.is_permitted(effect) and self.watch.may_act()
        )

    @functools.cached_property
    def registries(self) -> set[str]:
        """The hosts that the user's package managers are set up to use."""
        return registry_hosts(self.job.environment)

    def _open(self, access: Access) -> None:
        self._requests.update(map(_canonical, access.requests))
        self._hosts += access.hosts

    def spend(self, request: str) -> str:
        """Uses up a yes to this request, or to it with any content. Gives that yes, or nothing if there is none."""
        exact = _canonical(request)
        for granted in (exact, exact.rpartition(_CONTENT)[0]):
            if self._requests[granted]:
                self._requests[granted] -= 1
                return granted
        return ""

    def refund(self, granted: str) -> None:
        self._requests[granted] += bool(granted)

    async def require_once(self, effect: Effect) -> str:
        """For an effect that opens one request, or a host. Gives the yes that it used up."""
        [request] = effect.opens.requests or [""]
        if not (granted := self.spend(request)):
            await self.require(effect)
        return granted or self.spend(request)

    def is_open(self, destination: Destination) -> bool:
        """Whether any traffic may go there."""
        for entry in self._hosts:
            if entry in (ANY_HOST, destination.host):
                return True
            with contextlib.suppress(ValueError):
                named = Destination.parse(entry, destination.port)
                if named.port == destination.port and destination.is_host(named.host):
                    return True
        return False

    def refuse_own_port(self, destination: Destination) -> None:
        if is_own_port(destination.host, destination.port, self.job.own_ports):
            effect = Effect("tamper", str(destination), tr("This is Yologate's own port."))
            self.block(effect)
            raise StoppedError(effect)

    def block(self, effect: Effect) -> None:
        if effect not in self.blocked and (len(self.blocked) < MAX_BLOCKED or effect.kind == "tamper"):
            self.blocked.append(effect)

    def _granted_meanwhile(self, effect: Effect) -> bool:
        if effect.kind == "fetch":
            return effect.target in self.fetched_hosts
        if effect.kind == "secret":
            return effect in self._secrets or any(map(self._requests.get, effect.opens.requests))
        return bool(effect.opens.hosts) and set(effect.opens.hosts) <= set(self._hosts)

    async def permit(self, effect: Effect) -> bool:
        """Asks, and opens what a yes opens. With nobody to ask, or no answer in time, lists it as blocked."""
        # It opens nothing, so that each further use is held to the mode and the permissions as they are then.
        if effect.permission is not None and await asyncio.to_thread(self.is_permitted, effect):
            return True
        try:
            async with self._one_question:
                if self._granted_meanwhile(effect):
                    return True
                if effect in self._refused:
                    return False
                if self.ask is None or not self.can_ask:
                    self.block(effect)
                    return False
                if not await self.ask(effect):
                    self._refused.add(effect)
                    return False
        except BaseException:
            self.block(effect)
            raise
        if effect.kind == "fetch":
            self.fetched_hosts.add(effect.target)
        else:
            self._open(effect.opens)
            self._secrets.update([effect] * (effect.kind == "secret"))
        return True

    async def require(self, effect: Effect) -> None:
        if not await self.permit(effect):
            raise StoppedError(effect)
