"""Telling whether a loopback connection comes from the account that runs the app."""

import ipaddress
import os
import platform
import sys
from contextlib import suppress
from pathlib import Path

import psutil

Endpoint = tuple[str, int]

_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ESTABLISHED = "01"  # a closed socket lingers in the table under root's name


def is_another_account(client: Endpoint, server: Endpoint) -> bool:
    """Whether the system tells who holds the client's end, and does not name this account."""
    ends = _unmapped(*client), _unmapped(*server)
    if sys.platform == "linux":
        return _is_anothers_socket(ends)
    return not _is_held_by_own_process(ends)


def _is_anothers_socket(ends: tuple[Endpoint, Endpoint]) -> bool:
    users = _socket_users()
    if ends not in users:  # the table changes while it is read, so one reading can miss a row
        users |= _socket_users()
    user = users.get(ends)
    if user in (0, None) and "microsoft" in platform.release().lower():
        return False  # WSL relays the connections of every Windows account alike
    return bool(users) and user != os.geteuid()  # some sandboxes list no socket at all


def _socket_users() -> dict[tuple[Endpoint, Endpoint], int]:
    """The user id of each open TCP connection, by its local and its remote end."""
    users = {}
    for table in _SOCKET_TABLES:
        with suppress(OSError):
            for row in table.read_text(encoding="ascii").splitlines()[1:]:
                _, local, remote, state, _, _, _, user, *_ = row.split()
                if state == _ESTABLISHED:
                    users[_decoded(local), _decoded(remote)] = int(user)
    return users


def _decoded(endpoint: str) -> Endpoint:
    """The kernel writes an address as 32-bit words, in hexadecimal and in the machine's byte order."""
    host, port = endpoint.split(":")
    words = (int(host[start : start + 8], 16).to_bytes(4, sys.byteorder) for start in range(0, len(host), 8))
    return _unmapped(b"".join(words), int(port, 16))


def _unmapped(host: str | bytes, port: int) -> Endpoint:
    address = ipaddress.ip_address(host)
    return str(getattr(address, "ipv4_mapped", None) or address), port


def _is_held_by_own_process(ends: tuple[Endpoint, Endpoint]) -> bool:
    """macOS and Windows show an account the sockets of its own processes."""
    account = psutil.Process().username()
    for process in psutil.process_iter(["username"]):
        if process.info["username"] == account:
            with suppress(psutil.Error):
                held = process.net_connections("tcp")
                if any(each.raddr and (_unmapped(*each.laddr), _unmapped(*each.raddr)) == ends for each in held):
                    return True
    return False
