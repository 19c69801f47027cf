"""The command line. It imports Spark only once the arguments and the input files have passed their checks."""

import sys
from collections.abc import Sequence
from importlib import import_module

from conf.errors import InputError
from jobs.arguments import build_parser

DISK_FULL = ("No space left on device", "Disk quota exceeded")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command. A mistake in its input gives one message and status 2."""
    # A box in the western hemisphere starts with a minus, and would be taken for an option.
    words = "\0".join(sys.argv[1:] if arguments is None else arguments).replace("\0--bbox\0", "\0--bbox=")
    options = build_parser().parse_args(words.split("\0") if words else [])
    try:
        import_module(f"jobs.commands.{options.command}").main(options)
    except InputError as error:
        sys.stderr.write(f"roadwright: {error}\n")
        return 2
    except KeyboardInterrupt:
        return 130
    except Exception as error:
        if not any(words in str(error) for words in DISK_FULL):
            raise
        sys.stderr.write(
            "roadwright: the disk is full. The lake's last finished run is whole; make room and run again.\n"
        )
        return 2
    return 0
