"""The addresses at which this computer can be reached."""

import ipaddress
import socket

import psutil

EVERY_ADDRESS = ("0.0.0.0", "::")
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "tun", "utun", "wg", "tailscale")


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def reachable_hosts(listening: str) -> dict[str, str]:
    """Each host that a phone might reach, with the name of its network connection. The likeliest comes first."""
    if listening not in EVERY_ADDRESS:
        return {listening: "this computer only" if is_loopback(listening) else "as started"}
    working = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = [
        (each.address, name)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in working and each.family == socket.AF_INET and not is_loopback(each.address)
    ]
    found.sort(key=lambda each: each[1].lower().startswith(_VIRTUAL) or each[0].startswith("169.254."))
    return dict(found) or {"127.0.0.1": "this computer only"}


def web_address(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
