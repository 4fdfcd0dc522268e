"""This computer: where the app's files are, its network addresses, and helper processes."""

import ipaddress
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

_PACKAGE = Path(__file__).resolve().parent
APP_FOLDER = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
EVERY_ADDRESS = ("0.0.0.0", "::")
_VIRTUAL = ("docker", "br-", "veth", "virbr", "vmnet", "vbox", "tun", "utun", "wg", "tailscale")
_PAUSE_SECONDS = 0.25


def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def reachable_hosts(listening: str) -> dict[str, str]:
    """List each host that a phone might reach, with the name of its network connection. The likeliest comes first."""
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


def end_with(pid: int, last_words: Callable[[], object] = lambda: None) -> None:
    """End this process when another ends. It watches, because a process that is killed tells nobody."""

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            other = psutil.Process(pid)
            while other.is_running() and other.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_PAUSE_SECONDS)
        try:
            last_words()
        finally:
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def give_way() -> None:
    """Lower this process's priority, so that people who are answering come first.

    The processes that this one starts do the same.
    """
    with suppress(psutil.AccessDenied):  # it is lower already
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10))
