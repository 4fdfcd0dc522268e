import subprocess
import sys

import pytest

import run
from engine import cli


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
    (tmp_path / "list.txt").write_text("numpy")
    with pytest.raises(SystemExit, match="installation failed"):
        run.install("app", ["list.txt"], [])
    for content, left in [("numpy", 1), ("numpy", 1), ("pandas", 0)]:
        (tmp_path / "list.txt").write_text(content)
        run.install("app", ["list.txt"], [])
        assert len(outcomes) == left
