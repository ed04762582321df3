"""The arguments and options that commands share, so that each means the same in all of them."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from typer import Argument, BadParameter, Option

Item = TypeVar("Item")
Command = Callable[..., None]

_ALI_HELP = "A Kaldi alignment directory, a CTM, a TextGrid or a folder of them, an MLF, or a folder of .lab files."
Data = Annotated[Path, Argument(metavar="DATA", help="A Kaldi data directory.")]
Ali = Annotated[Path, Argument(metavar="ALI", help=_ALI_HELP)]
Out = Annotated[Path, Argument(metavar="OUT", help="Where to write. An earlier output of ours there is replaced.")]

Nj = Annotated[int | None, Option(metavar="N", help="Parallel jobs. By default, one a core, up to 8.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Lang = Annotated[Path | None, Option(metavar="DIR", help="A Kaldi lang directory: its phones, silences and words.")]
PhoneTable = Annotated[Path | None, Option(metavar="FILE", help="A phones.txt that names the phone numbers in ALI.")]
Tier = Annotated[str | None, Option(metavar="NAME", help="The name or number of the tier that holds the phones.")]


def comma_list(text: str | None, parse: Callable[[str], Item], option: str) -> list[Item] | None:
    """The items of an option such as --speakers 5,10,20."""
    try:
        return None if text is None else [parse(item) for item in text.replace(",", " ").split()]
    except ValueError:
        raise BadParameter(f"{text!r} is not a list of numbers, such as 5,10,20.", param_hint=option) from None


def print_summary(lines: Iterable[str]) -> None:
    print(*lines, sep="\n")


def _corpus_options(
    *,
    seed: Seed = 0,
    nj: Nj = None,
    cmd: Annotated[str | None, Option(metavar="SCRIPT", help="Run jobs by run.pl, queue.pl or slurm.pl.")] = None,
    cache_dir: Annotated[Path | None, Option(metavar="DIR", help="Keep finished work here, to reuse it.")] = None,
    lang: Lang = None,
    phone_table: PhoneTable = None,
    tier: Tier = None,
    silence_phones: Annotated[
        str | None, Option(metavar="A,B", help="Phones to leave out. By default, those of --lang or the usual labels.")
    ] = None,
    phone_map: Annotated[Path | None, Option(metavar="FILE", help="Lines of a phone and what it counts as.")] = None,
    speaker_map: Annotated[Path | None, Option(metavar="FILE", help="Lines of a speaker id and its person.")] = None,
    features: Annotated[
        Literal["delta", "raw", "lda", "fmllr"],
        Option(help="CMVN and deltas; as stored; CMVN, splicing and LDA; or the model's features with fMLLR."),
    ] = "delta",
    transform_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Take cmvn_opts, final.mat and the like from here, not from ALI.")
    ] = None,
    figure_format: Annotated[Literal["svg", "pdf", "png"], Option(help="For the files in OUT/figures.")] = "svg",
) -> None:
    """Only its signature is used."""


def analysis(command: Command) -> Command:
    """Gives a command every analysis's options, which it receives as `**options` and hands to its function."""

    def run(*, silence_phones: str | None, **arguments: Any) -> None:
        command(silence_phones=comma_list(silence_phones, str, "--silence-phones"), **arguments)

    *own, _options = inspect.signature(command).parameters.values()
    parameters = [*own, *inspect.signature(_corpus_options).parameters.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run
