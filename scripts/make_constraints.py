"""Lock every package to this environment's version. Run it, with `uv` on the path, after changing a requirement."""

import re
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
LOCK = PROJECT / "constraints.txt"
HEADING = "# The versions that run.py installs. Written by scripts/make_constraints.py.\n"
CUDA = re.compile(r"nvidia-|cuda-|triton=")  # PyTorch pins these itself, and its CPU build needs none
INTEL_MAC = "platform_machine == 'x86_64' and sys_platform == 'darwin'"
NOT_INTEL_MAC = "platform_machine != 'x86_64' or sys_platform != 'darwin'"
FREE_ON_INTEL_MACS = ("shap", "numpy")  # Numba stopped building for them, so pip must find a pair that does without it


def main() -> None:
    installed = subprocess.check_output([sys.executable, "-m", "pip", "freeze", "--exclude-editable"], text=True)
    LOCK.write_text(installed.replace("+cpu", ""), encoding="utf-8")  # uv keeps the versions that it finds here
    options = ["--universal", "--python-version=3.11", "--fork-strategy=fewest", "--no-annotate", "--no-header"]
    sources = ["requirements.txt", "requirements-dev.txt"]
    subprocess.run(["uv", "pip", "compile", *sources, *options, "--quiet", "-o", LOCK], cwd=PROJECT, check=True)
    pins = [loosened for pin in LOCK.read_text(encoding="utf-8").splitlines() for loosened in loosen(pin)]
    LOCK.write_text(HEADING + "\n".join(pins) + "\n", encoding="utf-8")


def loosen(pin: str) -> list[str]:
    """Replace a pin by those that every supported computer can meet."""
    name, version = pin.split(" ;")[0].split("==")
    if CUDA.match(pin) or INTEL_MAC in pin:
        return []
    if name == "torch":  # macOS 13 has only older releases
        return [f"torch=={version} ; sys_platform != 'darwin'", f"torch<={version} ; sys_platform == 'darwin'"]
    if name in FREE_ON_INTEL_MACS:
        return [f"{name}=={version} ; {NOT_INTEL_MAC}"]
    return [pin]


if __name__ == "__main__":
    main()
