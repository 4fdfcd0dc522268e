"""Run the named benchmarks, or all of them, and print their tables as Markdown."""

import argparse
from importlib import import_module

NAMES = (
    "accuracy",
    "robustness",
    "continuous",
    "speed",
    "reading",
    "browser",
    "costs",
    "decision_curve",
    "either_or",
    "sliders",
    "group_rates",
    "gesd_speed",
    "gesd_verdict",
    "search",
    "rebuild",
    "rebuild_speed",
    "trials",
    "trial_speed",
    "rooms",
    "workshop",
)

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(NAMES))
names = parser.parse_args().names or NAMES
if unknown := set(names) - set(NAMES):
    parser.error(f"no benchmark called {', '.join(unknown)}")
for name in names:
    import_module(f"benchmarks.{name}").main()
