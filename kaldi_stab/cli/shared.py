"""The arguments and options that commands share, so that each means the same in all of them."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, BadParameter, Option

from kaldi_stab.api._options import SHARED, AlignOptions, CorpusOptions
from kaldi_stab.api._paths import StrPath

Item = TypeVar("Item")
Command = Callable[..., None]

RARE = "Less common options"  # give it as an option's rich_help_panel
_ALI_HELP = (
    "A folder that align wrote, a Kaldi alignment directory, a CTM, a TextGrid or a folder of them, an MLF, or a "
    "folder of .lab files."
)
_OUT_HELP = "Where to write. This command's own earlier output there is replaced."
_ALI_AND_OUT_HELP = "An alignment, and then where to write. With no ALI, the command aligns DATA's text by itself."
_ALIGNMENT_FILES = "ali.*.gz", "*.TextGrid", "*.lab", "phones.ctm"
_COMMAND_LINE_TYPES: dict[object, object] = {StrPath | None: Path | None, Sequence[str] | None: str | None}


def _typer_option(name: str) -> Any:
    shared, kind = SHARED[name], CorpusOptions.__annotations__[name].__origin__
    option = Option(metavar=shared.metavar, help=shared.help, rich_help_panel=RARE if shared.is_rare else None)
    return Annotated[_COMMAND_LINE_TYPES.get(kind, kind), option]


Data = Annotated[Path, Argument(metavar="DATA", help="A Kaldi data directory, with feats.scp or only wav.scp.")]
Ali = Annotated[Path, Argument(metavar="ALI", help=_ALI_HELP)]
Out = Annotated[Path, Argument(metavar="OUT", help=_OUT_HELP)]
AliAndOut = Annotated[list[Path], Argument(metavar="[ALI] OUT", help=_ALI_AND_OUT_HELP)]
Nj = Annotated[int | None, Option(metavar="N", help=SHARED["nj"].help)]
Seed = Annotated[int, Option(metavar="N", help=SHARED["seed"].help)]
Lang = Annotated[Path | None, Option(metavar="DIR", help=SHARED["lang"].help)]
PhoneTable = Annotated[Path | None, Option(metavar="FILE", help=SHARED["phone_table"].help)]
Tier = Annotated[str | None, Option(metavar="NAME", help=SHARED["tier"].help)]


def ali_and_out(paths: list[Path]) -> tuple[Path | None, Path]:
    if len(paths) > 2:
        raise BadParameter(f"got {len(paths) + 1} paths. Give DATA ALI OUT, or DATA OUT.")
    if len(paths) == 2:
        return paths[0], paths[1]
    if paths[0].is_file() or any(next(paths[0].glob(pattern), None) for pattern in _ALIGNMENT_FILES):
        raise BadParameter(f"{paths[0]} holds an alignment, so it cannot be the output. Give OUT after it.")
    return None, paths[0]


def comma_list(text: str | None, parse: Callable[[str], Item], option: str) -> list[Item] | None:
    """The items of an option such as --speakers 5,10,20."""
    try:
        return None if text is None else [parse(item) for item in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"{text!r} is not a list of numbers, such as 5,10,20.", param_hint=option) from None


def print_summary(lines: Iterable[str]) -> None:
    print(*lines, sep="\n")


def analysis(command: Command) -> Command:
    """Gives a command every analysis's options, which it receives as `**options` and hands to its function."""
    return _with_options(command, CorpusOptions.__annotations__)


def aligner(command: Command) -> Command:
    """The same, with only the options that bear on aligning."""
    return _with_options(command, AlignOptions.__annotations__)


def _with_options(command: Command, names: Iterable[str]) -> Command:
    def run(*, silence_phones: str | None, **arguments: Any) -> None:
        command(silence_phones=comma_list(silence_phones, str, "--silence-phones"), **arguments)

    declared = inspect.signature(command).parameters
    *own, _options = declared.values()
    keyword = inspect.Parameter.KEYWORD_ONLY
    shared = [
        inspect.Parameter(name, keyword, default=SHARED[name].default, annotation=_typer_option(name))
        for name in names
        if name not in declared
    ]
    parameters = [*own, *shared]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run
