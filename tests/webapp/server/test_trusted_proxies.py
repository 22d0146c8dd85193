import pytest

from search.settings import Settings
from webapp.server.trusted_proxies import TrustedProxies


@pytest.mark.parametrize(
    ("setting", "peer_address", "is_trusted"),
    [
        ("localhost", "127.0.0.1", True),
        ("LocalHost", "::1", True),
        ("localhost", "192.0.2.1", False),
        ("[0:0:0:0:0:0:0:1]", "::1", True),
        ("10.0.0.5, 172.18.0.0/16", "172.18.3.4", True),
        ("10.0.0.5, 172.18.0.0/16", "10.0.0.6", False),
        ("*", "2001:db8::1", True),
        ("", "127.0.0.1", False),
    ],
)
def test_forwarded_address_counts_only_from_a_trusted_peer(monkeypatch, setting, peer_address, is_trusted):
    monkeypatch.setenv("NEARWEAR_TRUSTED_PROXY", setting)
    proxies = TrustedProxies(Settings.from_environment().trusted_proxy)
    assert (proxies.identify_client(peer_address, "203.0.113.9, 198.51.100.1") == "198.51.100.1") == is_trusted
