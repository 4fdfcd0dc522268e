"""Run the named benchmarks, or all of them, and print their tables as Markdown."""

import argparse
import io
from contextlib import redirect_stdout
from importlib import import_module

from benchmarks.output import PAGE, names_in, with_figures

NAMES = names_in(PAGE.read_text(encoding="utf-8"))

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
parser.add_argument("--write", action="store_true", help=f"also put the figures into docs/{PAGE.name}")
options = parser.parse_args()
if unknown := set(options.names) - set(NAMES):
    parser.error(f"no benchmark called {', '.join(unknown)}")
for name in options.names or NAMES:
    with redirect_stdout(io.StringIO()) as printed:
        import_module(f"benchmarks.{name}").main()
    print(printed.getvalue(), flush=True)
    if options.write:
        PAGE.write_text(with_figures(PAGE.read_text(encoding="utf-8"), name, printed.getvalue()), encoding="utf-8")
