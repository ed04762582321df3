"""The answer and the evidence on the page of `similarity`."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.corpus.sample import SPEAKER_POOL
from kaldi_stab.report.figures import Figure
from kaldi_stab.report.page import Section, fragment
from kaldi_stab.report.stability import record_table
from kaldi_stab.stability.advice import some
from kaldi_stab.stability.similarity import DISTINCT, SHAREABLE, UNDECIDED, Comparison
from kaldi_stab.stability.tables import Pair

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_COLUMNS = (
    "The bound measures how far two phones' models overlap: 0.5 when they are the same. Sampling is what two samples "
    "of these sizes would give if the phones were the same. Low to high is the 90% interval for the bound with "
    "endless data. A phone's stability is its bound against another sample of itself."
)
_MARGIN_INCHES = 1.0
_MOST_LEGIBLE = 60  # phones in a figure that is shrunk to the page's width


def similarity_answer(found: Comparison, pairs: Sequence[Pair], shared: Mapping[str, str], speakers: int) -> list[str]:
    counts, across = Counter(pair.verdict for pair in pairs), found.first is not found.second
    margins = f"a bound of {found.margin.max():g}"
    if found.margin.min() < found.margin.max():
        margins += f", or {found.margin.min():g} for phones of one name or that are each other's nearest"
    lines = [
        f"Of {len(pairs):,} pairs of phones, {counts[SHAREABLE]:,} are shareable, {counts[DISTINCT]:,} are distinct, "
        f"and {counts[UNDECIDED]:,} have too little data to tell. The margin is {margins}."
    ]
    if shared:
        mapped = some([f"{phone} → {partner}" for phone, partner in shared.items()], 12)
        whose = "the second corpus's phones to the first's" if across else "rarer phones to commoner ones"
        lines.append(f"phone_map.txt maps {whose}: {mapped}.")
    if across and (alone := [phone for phone in found.second.names if phone not in shared]):
        lines.append(f"Phones of the second corpus with nothing to share: {some(alone, 12)}.")
    if others := [f"{pair.phone1} and {pair.phone2} ({pair.bound:.3f})" for pair in pairs if pair.verdict != SHAREABLE]:
        lines.append(f"The closest pairs that are not shareable: {', '.join(others[:3])}.")
    if speakers > SPEAKER_POOL:
        lines.append(f"Speakers were sampled: a common phone's model is from {SPEAKER_POOL} or more of them, not all.")
    return lines


@dataclass(frozen=True)
class _HeatMap:
    rows: list[str]
    columns: list[str]
    bound: np.ndarray
    verdict: np.ndarray
    within: bool


def similarity_sections(found: Comparison, pairs: Sequence[Pair]) -> list[Section]:
    heat = _arrange(found)
    diagonal = " The diagonal is each phone's own stability." * heat.within
    caption = f"Bounds between phones, with similar phones together. ● shareable, × too little data to tell.{diagonal}"
    side = float(np.clip(0.16 * max(heat.bound.shape), 5, 26))
    size = side + 1.9 * _MARGIN_INCHES, side + _MARGIN_INCHES
    figure, grid = Figure("similarity", caption, partial(_draw, heat), size), None
    if max(heat.bound.shape) > _MOST_LEGIBLE:
        marks = np.select([heat.verdict == SHAREABLE, heat.verdict == UNDECIDED], ["●", "×"], " ")
        cells = {"bounds": heat.bound.round(3).tolist(), "marks": list(map("".join, marks.tolist()))}
        grid = fragment("similarity_grid.html", data={"rows": heat.rows, "columns": heat.columns, **cells})
    table = record_table("similarity", "Every pair, closest first.", Pair, pairs, 300)
    return [Section("Phone by phone", [_COLUMNS], grid, [figure], [table])]


def _neighbourly_order(bound: np.ndarray) -> np.ndarray:
    """The rows as leaves of an average-link tree over their profiles."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    return (
        leaves_list(linkage(bound, "average", optimal_ordering=len(bound) <= 300)) if len(bound) > 1 else np.arange(1)
    )


def _arrange(found: Comparison) -> _HeatMap:
    """A second corpus's phones follow the order of their nearest rows."""
    bound, verdict, within = found.bound.copy(), found.verdict.copy(), found.first is found.second
    rows = _neighbourly_order(bound)
    columns = rows if within else np.lexsort((-bound.max(0), bound[rows].argmax(0)))
    if within:
        np.fill_diagonal(bound, np.nan_to_num(found.stability[0]))
        np.fill_diagonal(verdict, "")
    names = [found.first.names[p] for p in rows], [found.second.names[q] for q in columns]
    return _HeatMap(*names, bound[np.ix_(rows, columns)], verdict[np.ix_(rows, columns)], within)


def _draw(heat: _HeatMap, canvas: "Canvas") -> None:
    width, height = canvas.get_size_inches()
    side, start = height - _MARGIN_INCHES, 0.9 * _MARGIN_INCHES
    axes = canvas.add_axes((start / width, start / height, side / width, side / height))
    image = axes.imshow(heat.bound, vmin=0, vmax=0.5, aspect="auto", interpolation="none")
    for marked, marker, size in (SHAREABLE, "o", 4.5), (UNDECIDED, "x", 3):
        y, x = np.nonzero(heat.verdict == marked)
        axes.plot(x, y, marker, color="black" if marked == SHAREABLE else "#888", markersize=size, markeredgewidth=0.6)
    # Plain text draws several times faster than tick labels.
    axes.set_axis_off()
    for place, name in enumerate(heat.rows):
        axes.text(-0.7, place, name, ha="right", va="center", size=8)
    for place, name in enumerate(heat.columns):
        axes.text(place, len(heat.rows) - 0.3, name, ha="center", va="top", size=8, rotation=90)
    if not heat.within:
        canvas.supylabel("first corpus", x=0.1 / width, size=9)
        canvas.supxlabel("second corpus", y=0.1 / height, size=9)
    scale = canvas.add_axes(((start + side + 0.15) / width, 1 - 3.1 / height, 0.15 / width, 3 / height))
    canvas.colorbar(image, scale, label="bound")
