"""The list of commands, and how any of them ends. A command's module loads only when it runs."""

import gc
import logging
import os
import signal
import sys
from difflib import get_close_matches
from pkgutil import resolve_name
from typing import NoReturn

from cyclopts import App, CycloptsError, UnknownOptionError, UnusedCliTokensError

from playhead.core.errors import BadInput, PlayheadError, ReaderGone
from playhead.core.secrets import redact, refuse_shared_keys
from playhead.core.text import counted, printable, shortened
from playhead.deployments.environment import NO_TELEMETRY

INTERRUPTED = 130

# Each is the function of that name in the module of that name, with "_command" after it.
COMMANDS = {
    "demo": "See a replay run as a Prefect flow. It needs no account and no network.",
    "list": "List the scenarios.",
    "inspect": "Show what a scenario holds, and what replaying it would take.",
    "replay": "Replay a scenario in this process, with no Prefect.",
    "verify": "Read a target back, and check that a replay arrived.",
    "record": "Record a Kafka topic or an event hub as a scenario.",
    "doctor": "Check the identity, network and permission for a target.",
    "serve": "Steer replays from a web console, over REST or on a websocket.",
    "up": "Start Prefect, a worker, the deployments and the console.",
    "deploy": "Install the deployments into your own Prefect.",
    "connect": "Save a target as a Prefect block, and turn its schedules on.",
    "submit": "Start a replay as a flow run, and follow it.",
    "backfill": "Send what a target does not have yet, as a flow run.",
    "kql": "Print the KQL tables and the routing for a scenario.",
    "laps": "Replay a race lap by lap.",
    "completion": "Print the script for Tab completion in a shell.",
}


def _version() -> str:
    from importlib.metadata import version

    return version("playhead")


def all_commands(named: str = "", *arguments: str) -> App:
    app = App(
        name="playhead",
        help="Replay recorded events as if they were happening now.\n\n"
        "Example: playhead replay --scenario 01-ais-dark-near-cable --pace accelerated 60",
        help_format="plaintext",
        version=_version,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for order, (name, summary) in enumerate(COMMANDS.items()):
        path = f"playhead.cli.{name}:{name}_command"
        if name == named:
            from playhead.cli.flags import with_typed_flags

            app.command(with_typed_flags(resolve_name(path), arguments), name=name)
        else:  # the list needs only the summary
            app.command(path, name=name, help=summary, sort_key=order)
    return app


def say(text: object) -> None:
    """Write to stderr, with nothing in it that a terminal would obey."""
    erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(erase_progress + printable(str(text)), file=sys.stderr, flush=True)


def show(text: object) -> None:
    """Write a command's result to stdout: in UTF-8, also where a pipe's default is narrower."""
    sys.stdout.buffer.write(f"{text}\n".encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


class _Saying(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def _with_speed_as_flag(arguments: list[str]) -> list[str]:
    """`--pace accelerated 10` is short for `--pace accelerated --speed 10`."""
    for at in range(1, len(arguments) - 1):
        names_pace = arguments[at - 1 : at + 1] == ["--pace", "accelerated"]
        if (names_pace or arguments[at] == "--pace=accelerated") and arguments[at + 1][:2] != "--":
            return [*arguments[: at + 1], f"--speed={arguments[at + 1]}", *arguments[at + 2 :]]
    return arguments


def _unknown(error: UnknownOptionError, command: str) -> BadInput:
    typed = (error.token.keyword or error.token.value).partition("=")[0]
    word, known = typed.lstrip("-"), [argument.name[2:] for argument in error.argument_collection]
    near = [it for it in known if word in it.split("-")] or get_close_matches(word, known, 1, 0.76)
    advice = f"`playhead {command * (command in COMMANDS)} --help` lists them."
    suggested = " or ".join(f"--{name}" for name in near[:3])
    return BadInput(
        f"There is no option {shortened(redact(typed))}. "
        + (f"Did you mean {suggested}?" if near else advice)
    )


def _run(arguments: list[str]) -> int:
    try:
        refuse_shared_keys(arguments)
        arguments = _with_speed_as_flag(arguments)
        try:
            code = all_commands(*arguments)(arguments, print_error=False, exit_on_error=False)
        except UnusedCliTokensError as error:
            # They are not repeated: one may be a secret whose quotes were forgotten.
            words = counted(len(error.unused_tokens or ()), "word")
            raise BadInput(
                f"No option takes {words} of the command. Each value follows its flag, as in "
                "--scenario NAME, and a value with spaces needs quotes."
            ) from None
        except UnknownOptionError as error:
            raise _unknown(error, arguments[0]) from None
        except CycloptsError as error:
            error.verbose = False
            raise BadInput(redact(str(error))) from None
        sys.stdout.flush()
        return code or 0
    except (ReaderGone, BrokenPipeError):
        os._exit(0)  # Python's own shutdown would flush into a closed pipe, and report that
    except PlayheadError as error:
        say("\n".join([str(error), *getattr(error, "__notes__", [])]))
        return error.exit_code
    except MemoryError:
        say(
            "There is not enough memory. Allow a replay 500 MB, or 1 GB for Parquet and Delta, "
            "and three times that under `ulimit -v`."
        )
        return 1
    except KeyboardInterrupt as interrupt:
        say("\n".join(["Interrupted.", *getattr(interrupt, "__notes__", [])]))
        return INTERRUPTED


def main() -> NoReturn:
    # Playhead does no linear algebra, and NumPy's pool for it costs a tenth of a second to start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's allocator would reserve a gigabyte of addresses at once, which `ulimit -v` counts.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "128MiB")
    # Looking for plugins would read the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    gc.set_threshold(200_000)  # or imports alone set off dozens of collections
    os.environ.update(NO_TELEMETRY)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    logger = logging.getLogger("playhead")
    logger.addHandler(_Saying())
    logger.setLevel(logging.INFO)
    # The SDKs log addresses and warnings of their own. Playhead says what matters itself.
    logging.lastResort = logging.NullHandler()
    logger.propagate = False
    code = _run(sys.argv[1:])
    gc.freeze()  # spares the collection at exit, which takes a fifth of a second
    sys.exit(code)
