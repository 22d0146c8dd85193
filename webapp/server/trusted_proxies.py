"""Identifies clients behind the proxies that `NEARWEAR_TRUSTED_PROXY` names."""

from collections.abc import Sequence
from ipaddress import ip_address

from search.settings import IpNetwork
from webapp.rate_limits import get_client_key

FORWARDED_HEADERS = frozenset({"x-forwarded-for", "x-forwarded-proto", "x-forwarded-host"})


class TrustedProxies:
    """Any client can send the `FORWARDED_HEADERS`, so they count only if the connection's peer is in `networks`."""

    def __init__(self, networks: Sequence[IpNetwork]) -> None:
        self._networks = networks

    def __contains__(self, peer_address: str) -> bool:
        return any(ip_address(peer_address) in network for network in self._networks)

    def identify_client(self, peer_address: str, forwarded_for: str = "") -> str:
        """Return the client's key. A proxy appends the address that it saw to whatever the client has claimed."""
        if forwarded_for and peer_address in self:
            return get_client_key(forwarded_for.rpartition(",")[2].strip())
        return get_client_key(peer_address)
