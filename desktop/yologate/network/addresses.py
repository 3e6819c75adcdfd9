"""Which hosts are loopback, private or public, and which ports are Yologate's own. No name is looked up here."""

import ipaddress
import re
from collections.abc import Collection
from typing import Literal

IpAddress = ipaddress.IPv4Address | ipaddress.IPv6Address
Zone = Literal["public", "private", "loopback"]

# Not the library's `is_private`, which takes in the ranges that VPN clients hand out for public names.
_PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.168.0.0/16", "224.0.0.0/3", "::/96", "fc00::/7", "fe80::/9", "ff00::/8"),
    )
]


def as_address(host: str | bytes) -> IpAddress | None:
    """None for a name. An IPv4 address that is written as IPv6 comes as IPv4."""
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def is_loopback(host: str) -> bool:
    if address := as_address(host):
        return address.is_loopback or address.is_unspecified
    return host == "localhost" or host.endswith(".localhost")


def is_private(host: str) -> bool:
    """Whether it is an address of the local network or of this computer."""
    address = as_address(host)
    return address is not None and any(address in network for network in _PRIVATE)


def zone_of(*hosts: str) -> Zone:
    """The zone of a host, or the most guarded one among the addresses that it resolves to."""
    if any(is_private(host) and not is_loopback(host) for host in hosts):
        return "private"
    return "loopback" if any(map(is_loopback, hosts)) else "public"


def looks_public(host: str) -> bool:
    """For a host as it is written in a URL. Stricter than its zone: reserved ranges and local names do not count."""
    if zone_of(host) != "public":
        return False
    if as_address(host):
        return ipaddress.ip_address(host).is_global
    return bool(re.search(r"\.[a-z][a-z0-9-]+$", host)) and not host.endswith((".local", ".internal", ".lan"))


def is_own_port(host: str, port: int, own_ports: Collection[int]) -> bool:
    """Any private address may be this computer's. Check a name again by the addresses that it resolves to."""
    return port in own_ports and zone_of(host.removesuffix(".")) != "public"
