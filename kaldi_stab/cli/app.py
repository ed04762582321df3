"""The kaldi-stab command."""

import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from kaldi_stab import InputError, JobError, __version__, api
from kaldi_stab.cli.config import expand
from kaldi_stab.cli.help import Command, Program

_INTERRUPTED = 130  # typer's exit status for Ctrl-C
_CONFIG_NOTE = "Options may also come from --config FILE, one --name=value a line."


def _show_version(asked: bool) -> None:
    if asked:
        print(f"kaldi-stab {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Tells what more speech will buy, finds what is broken in a corpus, and picks the part worth training on.

    \b
    Example:
      kaldi-stab demo exp/demo
      kaldi-stab import-audio recordings data/train
      kaldi-stab select --budget 5% data/train data/train_5pc
    """


def _build(modules: Sequence[str]) -> Any:
    settings = {"help_option_names": ["--help", "-h"], "max_content_width": 120}
    app = typer.Typer(
        cls=Program, add_completion=False, rich_markup_mode=None, no_args_is_help=True, context_settings=settings
    )
    app.callback()(_program)
    for module in modules:
        command = getattr(import_module(f"kaldi_stab.cli.{module}"), module)
        app.command(module.replace("_", "-"), cls=Command, no_args_is_help=True, epilog=_CONFIG_NOTE)(command)
    return typer.main.get_command(app)


def run(arguments: Sequence[str]) -> None:
    """Always ends in SystemExit."""
    name = arguments[0] if arguments else ""
    module = name.replace("-", "_")
    program = _build([module] if module in api.__all__ else api.__all__)
    try:
        if command := program.commands.get(name):
            options = {flag: option for option in command.params for flag in option.opts if flag.startswith("--")}
            switches = [flag for flag, option in options.items() if option.is_flag]
            arguments = [name, *expand(arguments[1:], options, switches)]
        program.main(list(arguments), prog_name="kaldi-stab")
    except (InputError, JobError) as error:
        message = str(error)
    except OSError as error:
        remedy = "Check the path and its permissions." if error.filename else "Put that right, and run it again."
        message = f"{error.filename or name}: {error.strerror or error}. {remedy}"
    except MemoryError:
        message = "Out of memory. Try a smaller --nj."
    print(f"kaldi-stab: error: {message}", file=sys.stderr)
    sys.exit(1)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a recipe's locale may not have the corpus's letters
    logging.basicConfig(format="kaldi-stab: %(message)s")
    logging.getLogger("kaldi_stab").setLevel(logging.INFO)
    # A scheduler's stop clears the unfinished output, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Collecting garbage while the libraries load, and again at exit, is a fifth of a short command.
    gc.set_threshold(500_000)
    try:
        run(sys.argv[1:])
    except SystemExit as ending:
        if ending.code == _INTERRUPTED:
            os._exit(_INTERRUPTED)  # Python would wait for the tasks that are still running
        gc.freeze()
        raise
