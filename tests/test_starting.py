import socket
import subprocess
import sys
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import run
from engine import cli
from engine.system import reachable_hosts


def flags(*arguments):
    return cli._server_flags(cli._parser().parse_args(arguments))


def test_by_default_only_this_computer_is_served():
    assert {"--server.address=127.0.0.1", "--server.allowedHosts=localhost"} <= set(flags())
    assert "--server.allowedHosts=*" not in flags()


def test_serving_every_address_needs_no_outside_lookup():
    assert "--browser.serverAddress=localhost" in flags("--host", "0.0.0.0")


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--storage", "studies.db"], "database URL"), (["--port", "x"], "65535")]
)
def test_a_wrong_argument_ends_with_a_message(arguments, cause, request):
    command = [sys.executable, "-m", "engine.cli", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, cwd=request.config.rootpath, timeout=60)
    assert result.returncode
    assert cause in result.stderr
    assert "Traceback" not in result.stderr


def test_run_installs_again_only_after_a_change_or_a_failure(tmp_path, monkeypatch):
    outcomes = [1, 0, 0]
    monkeypatch.setattr(run, "PROJECT", tmp_path)
    monkeypatch.setattr(run, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(subprocess, "call", lambda _: outcomes.pop(0))
    monkeypatch.setattr(run, "CONSTRAINTS", "list.txt")
    (tmp_path / "list.txt").write_text("numpy")
    with pytest.raises(SystemExit, match="installation failed"):
        run.install("app", ["list.txt"], [])
    for content, left in [("numpy", 1), ("numpy", 1), ("pandas", 0)]:
        (tmp_path / "list.txt").write_text(content)
        run.install("app", ["list.txt"], [])
        assert len(outcomes) == left


@pytest.mark.parametrize(("settings", "fetches"), [("", 1), ("global.index-url='x'", 0), (":env:.find-links='x'", 0)])
def test_the_cpu_build_of_pytorch_is_fetched_unless_pip_has_its_own_sources(tmp_path, monkeypatch, settings, fetches):
    commands = []
    monkeypatch.setattr(run, "ENVIRONMENT", tmp_path)
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: subprocess.CompletedProcess([], 0, settings))
    monkeypatch.setattr(subprocess, "call", commands.append)
    run.prefer_cpu_pytorch()
    assert [command[-2:] for command in commands] == [[run.CPU_PYTORCH, "torch"]] * fetches


def test_every_requirement_is_locked_to_a_version_that_meets_it():
    def lines(file):
        return [Requirement(line) for line in (run.PROJECT / file).read_text().splitlines() if line[:1].isalnum()]

    locked = {
        canonicalize_name(each.name): next(iter(each.specifier)).version
        for each in lines(run.CONSTRAINTS)
        if each.marker is None or each.marker.evaluate()
    }
    for wanted in lines("requirements.txt") + lines("requirements-dev.txt"):
        if wanted.marker is None or wanted.marker.evaluate():
            assert locked[canonicalize_name(wanted.name)] in wanted.specifier


def test_a_real_network_is_offered_before_a_virtual_one(monkeypatch):
    hosts = {"lo": "127.0.0.1", "docker0": "198.51.100.1", "eth0": "203.0.113.1", "wlan0": "192.0.2.9"}
    found = {name: [SimpleNamespace(family=socket.AF_INET, address=host)] for name, host in hosts.items()}
    monkeypatch.setattr("psutil.net_if_addrs", lambda: found)
    monkeypatch.setattr("psutil.net_if_stats", lambda: {name: SimpleNamespace(isup=name != "eth0") for name in hosts})
    assert list(reachable_hosts("0.0.0.0").values()) == ["wlan0", "docker0"]
