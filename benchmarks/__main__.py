"""Run the named benchmarks, or all of them, and print their tables as Markdown."""

import argparse
import os
import subprocess
import sys

from cpuinfo import get_cpu_info

from benchmarks.output import PAGE, names_in, with_figures

NAMES = names_in(PAGE.read_text(encoding="utf-8"))

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--write", action="store_true", help=f"also put the figures into docs/{PAGE.name}")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"no benchmark called {', '.join(unknown)}")
machine = f"{os.cpu_count()} cores, {get_cpu_info()['brand_raw']}"
for name in options.names or NAMES:
    # A process for each, so that none is charged with another's memory.
    command = [sys.executable, "-X", "utf8", "-c", f"from benchmarks.{name} import main; main()"]
    run = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    print(run.stdout, flush=True)
    if run.returncode:
        sys.exit(run.returncode)
    if options.write:
        figures = f"{run.stdout}\nMeasured on {machine}."
        PAGE.write_text(with_figures(PAGE.read_text(encoding="utf-8"), name, figures), encoding="utf-8")
