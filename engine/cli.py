"""The `weighpoint` command. What is slow to import is imported late, so that `--help` is instant."""

import argparse
import gc
import importlib.util
import os
import runpy
import shlex
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from engine.checks import write_file
from engine.errors import InputError, InputWarning, StorageError
from engine.system import APP_FOLDER, EVERY_ADDRESS, is_loopback
from engine.wording import quoted

if TYPE_CHECKING:
    import pandas as pd

    from engine.study import SavedMatrixPolicy, SavedPolicy

_STORAGE_HELP = (
    "sqlite:///studies.db or postgresql://user@host/database; default: WEIGHPOINT_STORAGE, or a file in your data "
    "folder"
)
_SHORTEST_SECRET = 12
_ALERT = 3  # an error exits with 1, and a wrong command with 2


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    try:
        options.run(options)
    except (InputError, StorageError) as error:
        sys.exit(f"weighpoint: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weighpoint", description="Start the Weighpoint app.", allow_abbrev=False)
    parser.set_defaults(run=_serve)
    parser.add_argument("--port", type=_port, metavar="N", help="default: 8501, or the next free port")
    parser.add_argument(
        "--host", default="127.0.0.1", metavar="H", help="0.0.0.0 for a workshop; default: this computer only"
    )
    parser.add_argument("--storage", metavar="URL", help=_STORAGE_HELP)
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler for searches; default: this computer")
    parser.add_argument("--public-url", type=_public_url, metavar="URL", help="the address that a proxy serves it at")
    parser.add_argument(
        "--allow", action="append", metavar="EMAIL", help="sign facilitators in by OpenID Connect; repeat it for each"
    )
    commands = parser.add_subparsers(title="or, without starting the app", metavar="COMMAND")

    def command(name: str, run: object, about: str) -> argparse.ArgumentParser:
        own = commands.add_parser(name, help=about, description=about, allow_abbrev=False)
        own.add_argument("--storage", metavar="URL", default=argparse.SUPPRESS, help=_STORAGE_HELP)
        own.set_defaults(run=run)
        return own

    report = command("report", _report, "write a study's report")
    report.add_argument("study", metavar="STUDY")
    report.add_argument(
        "--output", type=Path, required=True, metavar="FILE", help="ending in .docx or .html; or .xlsx for the tables"
    )
    report.add_argument("--names", action="store_true", help="name the participants")
    report.add_argument(
        "--analysis", metavar="NAME", help="the one to validate; default: the decision's, or the latest"
    )
    report.add_argument(
        "--document", choices=("monitoring", "protocol", "safety", "closing"), help="another document, in its place"
    )
    report.add_argument("--trial", metavar="NAME", help="whose document it is, if the study has several")
    report.add_argument("--cut-off", type=date.fromisoformat, metavar="YYYY-MM-DD", help="the last day that counts")
    apply = command("apply", _apply, "decide a table's cases by a study's adopted policy")
    apply.add_argument("study", metavar="STUDY")
    _add_table(apply)
    apply.add_argument("--output", type=Path, required=True, metavar="FILE", help="a CSV file")
    apply.add_argument("--policy", metavar="NAME", help="one of the shortlist, in place of the adopted one")
    rule = command("rule", _rule, "print a study's adopted policy as a rule that people can read")
    rule.add_argument("study", metavar="STUDY")
    rule.add_argument("--policy", metavar="NAME", help="one of the shortlist, in place of the adopted one")
    monitor = command("monitor", _monitor, f"add an export to a study's monitoring; an alert exits with {_ALERT}")
    monitor.add_argument("study", metavar="STUDY")
    _add_table(monitor)
    monitor.add_argument("--date", metavar="COLUMN", help="default: that of the last export")
    monitor.add_argument("--period-of", type=date.fromisoformat, metavar="YYYY-MM-DD", help="for a table without dates")
    monitor.add_argument(
        "--ids", metavar="COLUMN", help="by which a case is known again; default: that of the last export"
    )
    monitor.add_argument("--output", type=Path, metavar="FILE", help="also write the monitoring report")
    export = command("export", _export, "write a study to one file")
    export.add_argument("study", metavar="STUDY")
    export.add_argument("--output", type=Path, required=True, metavar="FILE")
    export.add_argument("--no-names", action="store_true", help="number the participants, and leave out signatures")
    share = command("share", _share, "set who may open a study, where people sign in as themselves")
    share.add_argument("study", metavar="STUDY")
    share.add_argument("account", metavar="EMAIL")
    share.add_argument("level", choices=("own", "edit", "read", "none"))
    load = command("import", _import, "add the study in an exported file")
    load.add_argument("file", type=Path, metavar="FILE")
    load.add_argument("--name", help="default: its own, numbered if that is taken")
    return parser


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"a port is a number from 1 to 65535, not {text!r}")
    return int(text)


def _public_url(text: str) -> str:
    url = urlsplit(text.strip())
    if url.scheme not in ("http", "https") or not url.hostname or url.query or url.fragment or url.username:
        raise argparse.ArgumentTypeError(f"give an address such as https://weighpoint.example.org, not {text!r}")
    return url.geturl().rstrip("/")


def _report(options: argparse.Namespace) -> None:
    from engine.report import write_report
    from engine.study import load_study

    write_report(
        load_study(options.study, storage=options.storage),
        options.output,
        names=options.names,
        analysis=options.analysis,
        trial=options.trial,
        document=options.document,
        cut_off=options.cut_off,
    )
    print(f"Wrote {options.output}.")


@contextmanager
def _notes_printed() -> Iterator[None]:
    with warnings.catch_warnings(record=True, action="always", category=InputWarning) as notes:
        yield
    for note in notes:
        print(note.message, file=sys.stderr)


def _add_table(command: argparse.ArgumentParser) -> None:
    command.add_argument("table", type=Path, metavar="TABLE")
    command.add_argument("--decimal", choices=(".", ","), help="where the table leaves it in doubt")
    command.add_argument("--dates", choices=("day-first", "month-first"), help="likewise")
    command.add_argument(
        "--missing",
        nargs="+",
        action="append",
        default=[],
        metavar=("COLUMN", "CODE"),
        help="the codes that mean blank",
    )


def _policy(options: argparse.Namespace) -> "SavedPolicy | SavedMatrixPolicy":
    from engine.study import load_study

    study = load_study(options.study, storage=options.storage)
    if (policy := study.policy(options.policy) if options.policy else study.adopted) is None:
        raise InputError("This study has no adopted policy. Adopt one, or name one of the shortlist with --policy.")
    return policy


def _rule(options: argparse.Namespace) -> None:
    print(_policy(options).rule)


def _share(options: argparse.Namespace) -> None:
    from engine.storage import Database, Shares, StudyCatalogue

    shares = Shares(database := Database(options.storage), StudyCatalogue(database).find(options.study).id)
    shares.set(options.account, None if options.level == "none" else options.level)
    print(*(f"{account}: {level}" for account, level in shares.by_account().items()), sep="\n")


def _table(options: argparse.Namespace) -> "pd.DataFrame":
    """Read the table, with its rows numbered from 1."""
    from engine.tables import DoubtError, read_table

    missing = {column: codes for column, *codes in options.missing}
    day_first = options.dates and options.dates == "day-first"
    try:
        table = read_table(options.table, decimal=options.decimal, day_first=day_first, missing=missing)
    except DoubtError as error:
        doubt = error.doubt
        flags = {
            "decimal": lambda mark: ["--decimal", mark],
            "day_first": lambda is_so: ["--dates", "day-first" if is_so else "month-first"],
            "missing": lambda codes: ["--missing", doubt.column, *map(str, codes)],
        }[doubt.option]
        choices = " or ".join(shlex.join(flags(reading)) for reading in doubt.readings)
        raise InputError(f"{doubt} Say which with {choices}.") from error
    table.index += 1
    return table


def _apply(options: argparse.Namespace) -> None:
    from engine.tables import as_csv

    policy = _policy(options)
    with _notes_printed():
        decided = policy.apply(_table(options))
    write_file(options.output, as_csv(decided))
    print(f"Wrote {options.output}.")


def _monitor(options: argparse.Namespace) -> None:
    from engine.report import write_report
    from engine.study import load_study
    from engine.text.monitoring import advice, monitoring_headline

    study = load_study(options.study, storage=options.storage)
    with _notes_printed():
        table = _table(options)
        found = study.monitor(
            options.table.name, table, date=options.date, period_of=options.period_of, ids=options.ids
        )
    print(monitoring_headline(found), *advice(found), sep="\n")
    if options.output:
        write_report(study, options.output, document="monitoring")
    if found.is_alerting:
        sys.exit(_ALERT)


def _export(options: argparse.Namespace) -> None:
    from engine.storage import Database, StudyCatalogue, export_study

    database = Database(options.storage)
    write_file(
        options.output,
        export_study(database, StudyCatalogue(database).find(options.study), with_names=not options.no_names),
    )
    print(f"Wrote {options.output}.")


def _import(options: argparse.Namespace) -> None:
    from engine.storage import Database
    from engine.study import import_study

    if not options.file.is_file():
        raise InputError(f"There is no file {options.file}. Check its name and folder.")
    print(f"Imported {quoted(import_study(Database(options.storage), options.file, name=options.name).name)}.")


def _serve(options: argparse.Namespace) -> None:
    if options.cluster and not importlib.util.find_spec("distributed"):
        raise InputError("--cluster needs Dask. Install it in this environment: pip install distributed")
    if options.allow and not importlib.util.find_spec("authlib"):
        raise InputError('--allow needs Authlib. Install it in this environment: pip install "streamlit[auth]"')
    if 0 < len(os.environ.get("WEIGHPOINT_SECRET", "").strip()) < _SHORTEST_SECRET:
        raise InputError(
            f"WEIGHPOINT_SECRET is too easy to guess. Use at least {_SHORTEST_SECRET} characters, or unset it."
        )
    settings = {
        "WEIGHPOINT_STORAGE": options.storage,
        "WEIGHPOINT_CLUSTER": options.cluster,
        "WEIGHPOINT_PUBLIC_URL": options.public_url,
        "WEIGHPOINT_ALLOW": ",".join(options.allow or ()),
    }
    gc.disable()  # until the app is imported, in `starting.load`; imports make next to no garbage
    # Arrow's own allocator keeps what an upload took, long after its window has closed.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    os.environ.update({name: value for name, value in settings.items() if value})
    if os.environ.get("WEIGHPOINT_STORAGE"):
        from engine.storage import Database

        Database()  # a wrong URL is better told here than in the browser
    _skip_the_search_for_components()
    # In this process, so that what the storage check imported is not imported again.
    sys.argv = ["streamlit", "run", str(APP_FOLDER / "app.py"), *_server_flags(options)]
    runpy.run_module("streamlit", run_name="__main__")


def _skip_the_search_for_components() -> None:
    """Streamlit reads every installed package's metadata at each start, for packaged components. We use none."""
    with suppress(ImportError):  # a later Streamlit only starts more slowly
        vars(importlib.import_module("streamlit.components.v2.manifest_scanner"))["scan_component_manifests"] = list


def _server_flags(options: argparse.Namespace) -> list[str]:
    public = urlsplit(options.public_url or "")
    allowed = {"localhost", options.host, public.hostname or "localhost"} if is_loopback(options.host) else {"*"}
    return [
        f"--server.address={options.host}",
        # Left to itself, Streamlit asks an outside service which address to print.
        f"--browser.serverAddress={'localhost' if options.host in EVERY_ADDRESS else options.host}",
        *(f"--server.allowedHosts={host}" for host in sorted(allowed)),
        *([f"--server.port={options.port}"] if options.port else []),
        *([f"--server.baseUrlPath={public.path.strip('/')}"] if public.path else []),
        *(["--server.headless=true"] if options.no_browser or options.public_url else []),
    ]


if __name__ == "__main__":
    main()
