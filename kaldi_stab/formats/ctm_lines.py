"""A block of CTM lines as a table: line, name, channel, start, duration, label, score."""

from codecs import BOM_UTF8
from collections.abc import Callable

import polars as pl

from kaldi_stab.errors import InputError
from kaldi_stab.formats.alignment import MAX_SECONDS
from kaldi_stab.notes import Notes

_SCHEMA = pl.Schema(
    {
        "name": pl.String(),
        "channel": pl.String(),
        "start": pl.Float64(),
        "duration": pl.Float64(),
        "label": pl.Categorical(),
        "score": pl.Float64(),
    }
)
_VALID = (
    pl.all_horizontal(pl.col("name", "channel", "label").is_not_null())
    & pl.col("start").is_between(-MAX_SECONDS, MAX_SECONDS)
    & pl.col("duration").is_between(0, MAX_SECONDS)
).fill_null(False)


class CtmParser:
    """Parses blocks in order. It carries the line number and an open set of alternatives between them.

    `place` turns a line's number among all the blocks into its file and line.
    """

    def __init__(self, place: Callable[[int], str], notes: Notes) -> None:
        self._place = place
        self._notes = notes
        self._line = 1
        self._marker = "<ALT_END>"

    def parse(self, block: bytes) -> pl.DataFrame:
        """`block` is whole lines, each with its newline."""
        table = self._parse_regular(block)
        if table is not None:
            table = table.with_row_index("line", self._line)
            self._line += table.height
            return table
        try:
            lines = pl.Series([block.decode()]).str.split("\n").explode()
        except UnicodeDecodeError as error:
            place = self._place(self._line + block.count(b"\n", 0, error.start))
            raise InputError(f"{place}: not UTF-8 text. Save the file as UTF-8, with iconv for example.") from None
        table = self._parse_any(lines.to_frame("text").with_row_index("line", self._line))
        self._line += len(lines) - 1
        return table

    def _parse_regular(self, block: bytes) -> pl.DataFrame | None:
        """Five or six valid columns between single spaces or tabs, as programs write them. Otherwise None."""
        if self._marker == "<ALT>" or b";" in block or (not block.isascii() and BOM_UTF8 in block):
            return None
        try:
            table = pl.read_csv(
                block.replace(b"\t", b" "),
                has_header=False,
                separator=" ",
                quote_char=None,
                schema=_SCHEMA,
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        return table if table.select(_VALID.all()).item() else None

    def _parse_any(self, lines: pl.DataFrame) -> pl.DataFrame:
        # Files that were joined with cat may have a byte-order mark at the start of any line.
        fields = pl.col("text").str.strip_prefix("\ufeff").str.extract_all(r"[^ \t]+")
        table = (
            lines.with_columns(fields=fields)
            .with_columns(
                pl.col("fields").list.get(column, null_on_oob=True).alias(name) for column, name in enumerate(_SCHEMA)
            )
            .filter(~pl.col("name").str.starts_with(";;"))
        )
        table = self._first_alternatives(table).cast(_SCHEMA, strict=False)
        for line, text in table.filter(~_VALID).select("line", "text").head(1).rows():
            raise InputError(
                f"{self._place(line)}: not a CTM line: {text[:100]!r}. "
                "Write an id, a channel, a start and a duration in seconds (such as 0.25), then a label."
            )
        return table.select("line", *_SCHEMA.names())

    def _first_alternatives(self, table: pl.DataFrame) -> pl.DataFrame:
        label = pl.col("label").str.to_uppercase()
        is_marker = label.is_in(["<ALT_BEGIN>", "<ALT>", "<ALT_END>"]).fill_null(False)
        table = table.with_columns(marker=pl.when(is_marker).then(label).forward_fill().fill_null(self._marker))
        if table.height:
            self._marker = table["marker"][-1]
        skipped = table.filter(~is_marker, marker="<ALT>")["line"]
        if len(skipped):
            self._notes.add("Labels of a second or later alternative, skipped", self._place(skipped[0]), len(skipped))
        return table.filter(~is_marker, pl.col("marker") != "<ALT>")
