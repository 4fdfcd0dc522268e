"""Prepare .venv, then start Weighpoint (`python run.py [arguments]`) or test it (`python run.py test`)."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
CPU_PYTORCH = "https://download.pytorch.org/whl/cpu"
OLDEST_PYTHON = (3, 11)


def main(arguments: "list[str]") -> int:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"Weighpoint needs Python 3.11 or later, and this is {sys.version.split()[0]}. See python.org.")
    testing = arguments[:1] == ["test"]
    create_environment()
    prefer_cpu_pytorch()
    install("app", ["requirements.txt", "pyproject.toml"], ["--editable", str(PROJECT)])
    if testing:
        install("tests", ["requirements-dev.txt"], ["--requirement", str(PROJECT / "requirements-dev.txt")])
        os.chdir(PROJECT)
        return hand_over([str(PYTHON), "-m", "pytest", *arguments[1:]])
    return hand_over([str(PROGRAMS / "weighpoint"), *arguments])


def create_environment() -> None:
    # pip comes last, so without it an earlier attempt was interrupted.
    if PYTHON.exists() and any(PROGRAMS.glob("pip*")):
        return
    print(f"Creating {ENVIRONMENT} ...", flush=True)
    if subprocess.call([sys.executable, "-m", "venv", "--clear", str(ENVIRONMENT)]):
        sys.exit("Python could not create an environment. The message above says what it lacks.")


def prefer_cpu_pytorch() -> None:
    """On Linux, PyPI's PyTorch brings several GB of CUDA that the app never uses."""
    if sys.platform != "linux" or any(ENVIRONMENT.glob("lib/*/site-packages/torch")):
        return
    settings = subprocess.run([str(PYTHON), "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    if "index" in settings or "find-links" in settings:
        return
    lines = (PROJECT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    pin = next(line for line in lines if line.startswith("torch"))
    if subprocess.call([str(PYTHON), "-m", "pip", "install", "--no-deps", "--index-url", CPU_PYTORCH, pin]):
        print("PyTorch's CPU build could not be fetched, so the larger one is used.", flush=True)


def install(what: str, sources: "list[str]", pip_arguments: "list[str]") -> None:
    """Install again only when the files that list the packages have changed, or the folder has moved."""
    contents = [str(PROJECT).encode(), *((PROJECT / source).read_bytes() for source in sources)]
    wanted = hashlib.sha256(b"\0".join(contents)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{what}.txt"
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    print(f"Installing the packages for the {what}. The first time takes a few minutes ...", flush=True)
    if subprocess.call([str(PYTHON), "-m", "pip", "install", *pip_arguments]):
        sys.exit("The installation failed; pip's message is above. Check the connection, then run this again.")
    stamp.write_text(wanted, encoding="utf-8")


def hand_over(command: "list[str]") -> int:
    if os.name == "posix":
        os.execv(command[0], command)
    return subprocess.call(command)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
