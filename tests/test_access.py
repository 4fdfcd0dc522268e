"""Whose connection it is. Every socket here is the test's own, on loopback."""

import json
import os
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from starlette.requests import HTTPConnection

from engine.study import create_study
from pages.parts.access import gate, rules
from tests.browser.driver import Server

NOBODY = 65534
needs_two_accounts = pytest.mark.skipif(
    not hasattr(os, "geteuid") or os.geteuid() != 0, reason="Only root can start a process of another account."
)

# Each program imports first, since the other account may not be able to read this Python's files.
HOLD_A_CONNECTION = """
import encodings.idna, os, socket, sys
os.setuid(int(sys.argv[1]))
with socket.create_connection((sys.argv[2], int(sys.argv[3]))):
    sys.stdin.read()
"""
VISIT = """
import encodings.idna, http.client, json, os, sys
from websockets.sync.client import connect
os.setuid(int(sys.argv[1]))
port, headers = int(sys.argv[2]), json.loads(sys.argv[3])
files = []
for method, path in [("GET", "/media/a.csv"), ("PUT", "/_stcore/upload_file/a/b"), ("GET", "/_stcore/metrics")]:
    request = http.client.HTTPConnection("127.0.0.1", port)
    request.request(method, path, headers=headers)
    files.append(request.getresponse().read().startswith(b"Sign in"))
with connect(f"ws://127.0.0.1:{port}/_stcore/stream", additional_headers=headers, proxy=None) as page:
    page.send(bytes.fromhex(sys.argv[4]))
    heard = b""
    while b"CONFIDENTIAL" not in heard and b"Facilitators sign in" not in heard:
        heard += page.recv(60)
print(json.dumps([b"CONFIDENTIAL" not in heard, *files]))
"""


@contextmanager
def connection_from(user, host="127.0.0.1"):
    """The two ends of a connection that a process of that account holds, and a way to close it."""
    try:
        listener = socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError:
        pytest.skip(f"This computer has no address {host}.")
    server = listener.getsockname()[:2]
    command = [sys.executable, "-S", "-c", HOLD_A_CONNECTION, *map(str, (user, *server))]
    with listener, subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        accepted, client = listener.accept()
        with accepted:
            yield client[:2], server, process.communicate


@needs_two_accounts
@pytest.mark.parametrize("system", ["linux", "darwin"])
@pytest.mark.parametrize("host", ["127.0.0.1", "::1"])
@pytest.mark.parametrize("user", [0, NOBODY])
def test_the_system_tells_whose_connection_it_is(user, host, system, monkeypatch):
    with connection_from(user, host) as (client, server, close):
        monkeypatch.setattr(rules, "sys", type("System", (), {"platform": system, "byteorder": sys.byteorder}))
        assert rules.is_another_account(client, server) == (user == NOBODY)
        with connection_from(0):
            close()
            assert rules.is_another_account(client, server)  # though Linux lists a closed socket as root's


def test_the_owner_gets_in_where_the_system_lists_no_sockets(monkeypatch, tmp_path):
    monkeypatch.setattr(rules, "_SOCKET_TABLES", [tmp_path / "tcp"])
    assert not rules._is_anothers_socket((("127.0.0.1", 50000), ("127.0.0.1", 8501)))


@needs_two_accounts
def test_another_account_is_asked_to_sign_in_on_every_route_and_the_owner_on_none():
    from streamlit.proto.BackMsg_pb2 import BackMsg

    create_study("CONFIDENTIAL")
    run_the_page = BackMsg(rerun_script={"query_string": ""}).SerializeToString().hex()

    def is_refused(user, headers):
        command = [sys.executable, "-c", VISIT, str(user), str(server.port), json.dumps(headers), run_the_page]
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=90).stdout)

    with Server() as server, socket.create_connection(("127.0.0.1", server.port)) as owners:
        assert is_refused(0, {}) == [False] * 4
        assert is_refused(NOBODY, {rules.LOGIN_HEADER: "no"}) == [True] * 4
        assert is_refused(NOBODY, {"X-Forwarded-For": f"127.0.0.1:{owners.getsockname()[1]}"}) == [True] * 4


@pytest.mark.parametrize(
    ("listening", "client", "setting", "is_needed"),
    [
        ("127.0.0.1", "127.0.0.1", None, False),
        ("localhost", "::ffff:127.0.0.1", None, False),
        ("127.0.0.1", "192.0.2.7", None, True),
        ("127.0.0.1", "127.0.0.1", "WEIGHPOINT_PUBLIC_URL", True),
        ("127.0.0.1", "127.0.0.1", "WEIGHPOINT_ALLOW", True),
        ("0.0.0.0", "127.0.0.1", None, True),
        ("192.0.2.1", "127.0.0.1", None, True),
        (None, "127.0.0.1", None, True),
    ],
)
def test_only_loopback_is_without_a_login(listening, client, setting, is_needed, monkeypatch):
    monkeypatch.setattr("streamlit.get_option", lambda _: listening)
    monkeypatch.setattr(rules, "is_another_account", lambda *_: False)
    if setting:
        monkeypatch.setenv(setting, "set")
    request = HTTPConnection({"type": "http", "headers": [], "client": (client, 50000), "server": ("127.0.0.1", 8501)})
    assert rules.needs_login(request) == is_needed


def test_a_visitors_key_follows_the_person_where_one_is_known_and_else_the_browser(monkeypatch):
    def key(browser, *, has_login=True, email=""):
        monkeypatch.setattr("streamlit.session_state", {})
        monkeypatch.setattr(gate, "has_login", lambda: has_login)
        monkeypatch.setattr(gate.identity, "verified_email", lambda: email)
        monkeypatch.setattr(gate, "browser", lambda: browser)
        return gate.visitor_key()

    owner, lead = key("a", has_login=False), key("a", email="lead@example.org")
    assert (key("b", has_login=False), key("b", email="lead@example.org"), key("a")) == (owner, lead, key("a"))
    assert len({owner, lead, key("a", email="other@example.org"), key("a"), key("b"), key(None), key(None)}) == 7
