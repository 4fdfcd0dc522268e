"""Prepare .venv, then start Weighpoint (`python run.py [arguments]`) or test it (`python run.py test`)."""

import hashlib
import os
import platform
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parent
ENVIRONMENT = PROJECT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
CPU_PYTORCH = "https://download.pytorch.org/whl/cpu"
CONSTRAINTS = "constraints.txt"
PYTHONS = (3, 11), (3, 14)  # those for which every locked package is published ready to install


def main(arguments: "list[str]") -> int:
    if not PYTHONS[0] <= sys.version_info[:2] <= PYTHONS[1]:
        span = " to ".join(f"{major}.{minor}" for major, minor in PYTHONS)
        sys.exit(f"Weighpoint installs on Python {span}, and this is {sys.version.split()[0]}. See python.org.")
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
    if pip_install("--no-deps", "--index-url", CPU_PYTORCH, "torch"):
        print("PyTorch's CPU build could not be fetched, so the larger one is used.", flush=True)


def pip_install(*arguments: str) -> int:
    locked = ["--constraint", str(PROJECT / CONSTRAINTS), "--prefer-binary"]
    return subprocess.call([str(PYTHON), "-m", "pip", "install", *locked, *arguments])


def install(what: str, sources: "list[str]", pip_arguments: "list[str]") -> None:
    """Install again only when the files that list the packages have changed, or the folder has moved."""
    contents = [str(PROJECT).encode(), *((PROJECT / source).read_bytes() for source in (*sources, CONSTRAINTS))]
    wanted = hashlib.sha256(b"\0".join(contents)).hexdigest()
    stamp = ENVIRONMENT / f"installed-{what}.txt"
    if stamp.exists() and stamp.read_text(encoding="utf-8") == wanted:
        return
    print(f"Installing the packages for the {what}. The first time takes a few minutes ...", flush=True)
    if pip_install(*pip_arguments):
        sys.exit(
            f"The installation failed on Python {platform.python_version()}, {platform.platform()}. If pip's message "
            "above says that it found no matching distribution, that package has no build for this system; if it names "
            "the network or the disk, mend that and run this again."
        )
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
