"""The `weighpoint` command."""

import argparse
import importlib.util
import ipaddress
import os
import runpy
import sys
from collections.abc import Sequence

from engine._paths import APP_FOLDER
from engine.errors import InputError, StorageError


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    if storage := options.storage or os.environ.get("WEIGHPOINT_STORAGE"):
        _check_storage(storage)
        os.environ["WEIGHPOINT_STORAGE"] = storage
    if options.cluster:
        if not importlib.util.find_spec("distributed"):
            sys.exit("weighpoint: --cluster needs Dask. Install it in this environment: pip install distributed")
        os.environ["WEIGHPOINT_CLUSTER"] = options.cluster
    if not _is_loopback(options.host):
        print(
            f"Weighpoint has no login. Anyone who can reach {options.host} can read, change and delete every study.",
            file=sys.stderr,
        )
    # In this process, so that what the storage check imported is not imported again.
    sys.argv = ["streamlit", "run", str(APP_FOLDER / "app.py"), *_server_flags(options)]
    runpy.run_module("streamlit", run_name="__main__")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="weighpoint", description="Start the Weighpoint app.", allow_abbrev=False)
    parser.add_argument("--port", type=_port, metavar="N", help="default: 8501, or the next free port")
    parser.add_argument("--host", default="127.0.0.1", metavar="H", help="default: 127.0.0.1, this computer only")
    parser.add_argument(
        "--storage",
        metavar="URL",
        help="such as sqlite:///studies.db; default: WEIGHPOINT_STORAGE, or else a file in your data folder",
    )
    parser.add_argument("--no-browser", action="store_true", help="do not open a browser")
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler for searches; default: this computer")
    return parser


def _port(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 65535:
        raise argparse.ArgumentTypeError(f"a port is a number from 1 to 65535, not {text!r}")
    return int(text)


def _check_storage(storage: str) -> None:
    from engine.study._database import Database  # slow to import, and `--help` should be instant

    try:
        Database(storage)
    except (InputError, StorageError) as error:
        sys.exit(f"weighpoint: {error}")


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _server_flags(options: argparse.Namespace) -> list[str]:
    everywhere = options.host in ("0.0.0.0", "::")
    allowed = {"localhost", options.host} if _is_loopback(options.host) else {"*"}
    return [
        f"--server.address={options.host}",
        # Left to itself, Streamlit asks an outside service which address to print.
        f"--browser.serverAddress={'localhost' if everywhere else options.host}",
        *(f"--server.allowedHosts={host}" for host in sorted(allowed)),
        *([f"--server.port={options.port}"] if options.port else []),
        *(["--server.headless=true"] if options.no_browser else []),
    ]


if __name__ == "__main__":
    main()
