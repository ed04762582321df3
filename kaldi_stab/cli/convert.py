from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from kaldi_stab import api
from kaldi_stab.cli.shared import Ali, Lang, PhoneTable, Tier, print_summary

DropPositions = Annotated[bool, Option("--drop-positions", help="Remove Kaldi's _B, _I, _E and _S from phones.")]


def convert(
    ali: Ali,
    out: Annotated[Path, Argument(metavar="OUT", help="A file for ctm and mlf, and a folder for textgrid and lab.")],
    to: Annotated[Literal["ctm", "textgrid", "mlf", "lab"], Option(case_sensitive=False, help="The format to write.")],
    data: Annotated[
        Path | None, Option(metavar="DIR", help="A data directory: its utterances, segments and transcripts.")
    ] = None,
    time: Annotated[
        Literal["utterance", "recording"], Option(help="With --data, write each utterance or each recording.")
    ] = "utterance",
    lang: Lang = None,
    phone_table: PhoneTable = None,
    tier: Tier = None,
    level: Annotated[
        Literal["words", "phones", "states"] | None, Option(help="Write only this level. A CTM gets phones by default.")
    ] = None,
    tier_name: Annotated[str | None, Option(metavar="NAME", help="The name of the main tier in new TextGrids.")] = None,
    frame_shift: Annotated[
        float | None, Option(metavar="SECONDS", help="One step of a Kaldi alignment, such as 0.03 for chain models.")
    ] = None,
    keep_context: Annotated[bool, Option("--keep-context", help="Keep HTK's triphone and HTS's full names.")] = False,
    drop_positions: DropPositions = False,
    gap_label: Annotated[str | None, Option(metavar="LABEL", help="Fill gaps between phones with this label.")] = None,
) -> None:
    """Convert an alignment to CTM, TextGrid, MLF or .lab.

    \b
    Example:
      kaldi-stab convert --to textgrid --data data/train --lang data/lang exp/tri1_ali exp/grids
      kaldi-stab convert --to ctm exp/grids exp/phones.ctm
    """
    result = api.convert(
        ali,
        out,
        to=to,
        data=data,
        time=time,
        lang=lang,
        phone_table=phone_table,
        tier=tier,
        level=level,
        tier_name=tier_name,
        frame_shift=frame_shift,
        keep_context=keep_context,
        drop_positions=drop_positions,
        gap_label=gap_label,
    )
    print_summary(result.summary)
