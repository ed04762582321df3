"""The options that commands share. Each is declared here once, for Python and for the command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Literal, TypedDict

from kaldi_stab.api._paths import StrPath


class Use(Enum):
    RUNNING = auto()  # changes no result, so it is kept out of the record and the same seed gives the same bytes
    INPUT = auto()  # names a file or a folder that is read
    SETTING = auto()


@dataclass(frozen=True)
class Shared:
    metavar: str | None
    help: str
    use: Use = Use.SETTING
    default: object = None
    is_rare: bool = False  # --help lists it apart


class AlignOptions(TypedDict, total=False):
    lexicon: Annotated[
        StrPath | None,
        Shared("FILE", "A Kaldi or MFA lexicon to align by. With no lexicon, letters stand for phones.", Use.INPUT),
    ]
    lang: Annotated[
        StrPath | None,
        Shared("DIR", "A Kaldi lang directory, for its lexicon, its phones and its silences.", Use.INPUT),
    ]
    nj: Annotated[int | None, Shared("N", "Parallel jobs. The default is one for each core, up to 8.", Use.RUNNING)]
    cmd: Annotated[str | None, Shared("SCRIPT", "Run the jobs by run.pl, queue.pl or slurm.pl.", Use.RUNNING)]
    seed: Annotated[int, Shared("N", "The same seed gives the same result.", default=0)]
    cache_dir: Annotated[
        StrPath | None,
        Shared("DIR", "Keep finished work here, and reuse it in later runs.", Use.RUNNING, is_rare=True),
    ]
    silence_phones: Annotated[
        Sequence[str] | None,
        Shared(
            "A,B", "The phones that are not speech, in place of those of --lang and the usual labels.", is_rare=True
        ),
    ]
    phone_map: Annotated[
        StrPath | None,
        Shared("FILE", "Each line has a phone, and the phone that it counts as.", Use.INPUT, is_rare=True),
    ]


class CorpusOptions(AlignOptions, total=False):
    speaker_map: Annotated[
        StrPath | None,
        Shared("FILE", "Each line has a speaker id, and the person behind it.", Use.INPUT, is_rare=True),
    ]
    phone_table: Annotated[
        StrPath | None,
        Shared("FILE", "A phones.txt that names the phone numbers in ALI.", Use.INPUT, is_rare=True),
    ]
    tier: Annotated[str | None, Shared("NAME", "The name or number of the tier that holds the phones.", is_rare=True)]
    features: Annotated[
        Literal["delta", "raw", "lda", "fmllr"],
        Shared(
            None,
            "Analyse the features with CMVN and deltas, as they are stored, with the model's LDA, or with its fMLLR.",
            default="delta",
            is_rare=True,
        ),
    ]
    transform_dir: Annotated[
        StrPath | None,
        Shared("DIR", "Take cmvn_opts, final.mat and trans.* from here, and not from ALI.", Use.INPUT, is_rare=True),
    ]
    figure_format: Annotated[
        Literal["svg", "pdf", "png"],
        Shared(None, "The format of the files in OUT/figures.", default="svg", is_rare=True),
    ]


SHARED: dict[str, Shared] = {name: hint.__metadata__[0] for name, hint in CorpusOptions.__annotations__.items()}
