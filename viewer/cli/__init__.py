"""The command line. It starts quickly, because each command imports what it needs only when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Final

import click

from viewer import scratch
from viewer.cli.audit_policy import audit_policy
from viewer.cli.compare import compare
from viewer.cli.console import DONE, FAILED, complain, escape_unencodable
from viewer.cli.dialect import dialect
from viewer.cli.record import live, record
from viewer.cli.report import report
from viewer.cli.save import save
from viewer.cli.signals import unwinding_on_signals
from viewer.cli.why import why, why_not
from viewer.cli.window import window
from viewer.memory import reuse_free_memory, share_one_heap
from viewer.model.inputs import InputError
from viewer.processes import WORTH_WORKERS, workers_started_early

# Before one of these existed, its name alone opened a path of that name, and so it still does.
_NEWER_COMMANDS: Final = {
    "record": record,
    "live": live,
    "save": save,
    "why-not": why_not,
    "audit-policy": audit_policy,
    "dialect": dialect,
}
_COMMANDS: Final = {"report": report, "why": why, "compare": compare, **_NEWER_COMMANDS}
_READING_COMMANDS: Final = (report, why, why_not, compare, save)
_COLLECTED_AFTER: Final = 20_000  # new objects
_INTERRUPTED: Final = 130  # as shells report it
_DEBUG_VARIABLE: Final = "STORMSCOPE_DEBUG"


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one call, and return its exit status."""
    escape_unencodable()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its threads have nothing to do, and spin as numpy loads
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except click.UsageError as error:
        complain(error.format_message(), f"See '{error.ctx.command_path if error.ctx else 'stormscope'} --help'.")
    except (click.ClickException, InputError) as error:
        complain(*str(error).splitlines())
    except (click.Abort, KeyboardInterrupt):
        return _INTERRUPTED
    except MemoryError:
        complain("There is not enough memory. Read a part of the logs, with --since, --until or --namespace.")
    except ImportError as error:
        complain(f"A library is missing or broken: {error}.")
    except Exception as error:
        if os.environ.get(_DEBUG_VARIABLE):
            raise
        complain(f"Stormscope failed, by a fault of its own: {error!r}", f"Set {_DEBUG_VARIABLE}=1 to see where.")
    return FAILED


def _dispatch(arguments: list[str]) -> int:
    # The window has no command word, which a click.Group cannot express.
    is_path = len(arguments) == 1 and arguments[0] in _NEWER_COMMANDS and os.path.lexists(arguments[0])
    if arguments and arguments[0] in _COMMANDS and not is_path:
        name, *arguments = arguments
        command, program = _COMMANDS[name], f"stormscope {name}"
    else:
        command, program = window, "stormscope"
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100, "obj": tuple(_COMMANDS)}
    with ExitStack() as stack:
        if command in _READING_COMMANDS:
            stack.enter_context(unwinding_on_signals())
        if command in _READING_COMMANDS and not {"-f", "--follow"} & {*arguments}:
            _prepare_for_batch(arguments, stack)
        status: int | None = command.main(arguments, program, standalone_mode=False, **settings)  # type: ignore[call-overload]
    return status or DONE


def _prepare_for_batch(arguments: list[str], stack: ExitStack) -> None:
    # Imports and tables leave few cycles, and to look for them at exit alone takes a tenth of a second.
    stack.callback(gc.set_threshold, *gc.get_threshold())
    gc.set_threshold(_COLLECTED_AFTER)
    atexit.register(gc.freeze)
    share_one_heap()
    reuse_free_memory()
    # For large logs, workers start now, and not only once the command has imported all that it needs.
    paths = [Path(each) for each in arguments if os.path.exists(each) and not each.endswith(".storm")]  # noqa: PTH110
    if scratch.reaches(paths, WORTH_WORKERS):
        stack.enter_context(workers_started_early("viewer.ingest.workers"))
