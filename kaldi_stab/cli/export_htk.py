from pathlib import Path
from typing import Annotated

from typer import Option

from kaldi_stab import api
from kaldi_stab.cli.convert import DropPositions
from kaldi_stab.cli.shared import Data, Lang, Out, PhoneTable, Tier, print_summary


def export_htk(
    data: Data,
    out: Out,
    ali: Annotated[
        Path | None, Option("--ali", metavar="ALI", help="Any alignment, for the phone MLF and list.")
    ] = None,
    lang: Lang = None,
    phone_table: PhoneTable = None,
    tier: Tier = None,
    drop_positions: DropPositions = False,
    copy: Annotated[bool, Option("--copy", help="Write new parameter files even if DATA came from HTK.")] = False,
) -> None:
    """Write a data directory as HTK's files and lists.

    \b
    Example:
      kaldi-stab export-htk --ali exp/tri1_ali --drop-positions data/train_5pc exp/htk
    """
    result = api.export_htk(
        data, out, ali=ali, lang=lang, phone_table=phone_table, tier=tier, drop_positions=drop_positions, copy=copy
    )
    print_summary(result.summary)
