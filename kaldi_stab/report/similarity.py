"""The answer and the evidence on the page of `similarity`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from kaldi_stab.corpus.sample import SPEAKER_POOL
from kaldi_stab.report.figures import Figure
from kaldi_stab.report.page import Section, fragment
from kaldi_stab.report.stability_tables import Columns, sorted_by
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted, some
from kaldi_stab.stability.similarity import DISTINCT, SHAREABLE, UNDECIDED, PhoneComparison

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_PAIRS = (
    "Every pair, closest first. The bound is the overlap as measured, and low to high is its 90% interval with endless "
    "data. Sampling is the overlap that samples of these sizes would have if the two phones were the same. A phone's "
    "stability is its overlap with another sample of itself."
)
_MARKS = {SHAREABLE: "●", UNDECIDED: "×", DISTINCT: " ", "": " "}
_MARGIN_INCHES = 1.0
_MOST_LEGIBLE = 60  # phones in a figure that is shrunk to the page's width
_NEIGHBOURS = 10


def corpus_names(folders: Sequence[Path]) -> list[str]:
    """The shortest ends of the data directories' paths that tell them apart."""
    for length in range(3, 3 + max(len(folder.parts) for folder in folders)):
        names = [str(Path(*folder.parts[-length:])) for folder in folders]
        if len(set(names)) == len(names):
            return names
    return [f"{folders[0].name} (first)", f"{folders[1].name} (second)"]


def pair_columns(found: PhoneComparison) -> Columns:
    """Closest first. Within one corpus, each pair of different phones stands once."""
    listed = np.ones(found.bound.shape, bool)
    p, q = np.nonzero(np.triu(listed, 1) if found.within_one_corpus else listed)
    columns = {
        "phone1": np.take(found.first.names, p),
        "phone2": np.take(found.second.names, q),
        "bound": found.bound[p, q],
        "sampling": found.sampling[p, q],
        "low": found.low[p, q],
        "high": found.high[p, q],
        "margin": found.margin[p, q],
        "verdict": found.verdict[p, q],
        "stability1": found.stability[0][p],
        "stability2": found.stability[1][q],
        "tokens1": found.first.tokens[p],
        "tokens2": found.second.tokens[q],
    }
    return sorted_by(columns, -columns["bound"])


def similarity_summary(
    found: PhoneComparison, pairs: Columns, shared: Mapping[str, str], corpora: Sequence[str], speakers: int
) -> list[str]:
    """`corpora` names the one corpus, or the two."""
    shareable, distinct, undecided = ((pairs["verdict"] == v).sum() for v in (SHAREABLE, DISTINCT, UNDECIDED))
    where = f"in {corpora[0]}" if found.within_one_corpus else f"between {corpora[0]} and {corpora[-1]}"
    margins = f"{found.margin.max():g}"
    if found.margin.min() < found.margin.max():
        margins += f", or {found.margin.min():g} if they have one name or are each other's nearest"
    lines = [
        f"Of {counted(len(pairs['verdict']), 'pair')} of phones {where}, {shareable:,} can share data, "
        f"{distinct:,} cannot, and for {undecided:,} there is too little data to tell.",
        f"Two phones' models overlap by 0.5 if they are the same, and sharing takes an overlap of {margins}.",
    ]
    if shared:
        mapped = some([f"{phone} → {partner}" for phone, partner in shared.items()], 12)
        whose = "rarer phones to commoner ones"
        if not found.within_one_corpus:
            whose = f"the phones of {corpora[-1]} to those of {corpora[0]}"
        lines.append(f"phone_map.txt maps {whose}: {mapped}. Read it, and then give it as --phone-map.")
    if not found.within_one_corpus:
        lines += _unshared_phones(found, corpora)
    lines += _closest(pairs, DISTINCT, "The closest of the distinct pairs")
    lines += _closest(pairs, UNDECIDED, "The closest of the pairs that need more data")
    if speakers > SPEAKER_POOL:
        lines.append(f"Speakers were sampled: a common phone's model is from {SPEAKER_POOL} or more of them, not all.")
    return lines


def _unshared_phones(found: PhoneComparison, corpora: Sequence[str]) -> list[str]:
    names = np.array(found.second.names)
    distinct = (found.verdict == DISTINCT).all(0)
    # A pair with one of the first corpus's rare phones is always undecided, and says nothing of the second's phone.
    if found.first.attested.any():
        distinct = (found.verdict[found.first.attested] == DISTINCT).all(0)
    undecided = ~distinct & ~(found.verdict == SHAREABLE).any(0)
    lines = []
    if distinct.any():
        listed = some(names[distinct].tolist(), 12)
        lines.append(f"These phones of {corpora[-1]} are distinct from every common phone of {corpora[0]}: {listed}.")
    if undecided.any():
        listed = some(names[undecided].tolist(), 12)
        lines.append(f"There is too little data to tell whether these phones of {corpora[-1]} can share: {listed}.")
    return lines


def _closest(pairs: Columns, verdict: str, heading: str) -> list[str]:
    rows = np.flatnonzero(pairs["verdict"] == verdict)[:3]
    listed = [f"{pairs['phone1'][row]} with {pairs['phone2'][row]} ({pairs['bound'][row]:.3f})" for row in rows]
    return [f"{heading}: {some(listed)}."] if listed else []


@dataclass(frozen=True)
class _HeatMap:
    rows: list[str]
    columns: list[str]
    bound: np.ndarray
    verdict: np.ndarray
    within: bool


def similarity_sections(found: PhoneComparison, pairs: Columns, corpora: Sequence[str]) -> list[Section]:
    heat = _arrange(found)
    caption = "The overlap of each pair, with similar phones together. ● can share data; × has too little data to tell."
    if heat.within:
        caption += " The diagonal is each phone's overlap with another sample of itself."
    side = float(np.clip(0.16 * max(heat.bound.shape), 5, 26))
    size = side + 1.9 * _MARGIN_INCHES, side + 1.3 * _MARGIN_INCHES
    figure = Figure("similarity", caption, partial(_draw, heat, corpora), size)
    grid = _scrolling_grid(heat) if max(heat.bound.shape) > _MOST_LEGIBLE else None
    return [
        Section("One phone's neighbours", html=_neighbours(found, corpora)),
        Section("Every pair", html=grid, figures=[figure], tables=[Table("similarity", _PAIRS, pairs, 300)]),
    ]


def _neighbours(found: PhoneComparison, corpora: Sequence[str]) -> Markup:
    """Each phone's nearest phones: in its own corpus if there is one, and otherwise in the other."""
    first, second = found.first.names, found.second.names
    sides = [(corpora[0], corpora[-1], first, second, found.bound, found.verdict)]
    if not found.within_one_corpus:
        sides.append((corpora[-1], corpora[0], second, first, found.bound.T, found.verdict.T))
    entries = []
    for corpus, other_corpus, names, others, bound, verdict in sides:
        for p, name in enumerate(names):
            nearest = [q for q in np.argsort(-bound[p]) if q != p or not found.within_one_corpus][:_NEIGHBOURS]
            rows = [(others[q], f"{bound[p, q]:.3f}", str(verdict[p, q])) for q in nearest]
            label = name if found.within_one_corpus else f"{name} of {corpus}"
            entries.append({"label": label, "heading": f"nearest in {other_corpus}", "rows": rows})
    return fragment("similarity_neighbours.html", entries=entries)


def _scrolling_grid(heat: _HeatMap) -> Markup:
    marks = ["".join(_MARKS[verdict] for verdict in row) for row in heat.verdict.tolist()]
    data = {"rows": heat.rows, "columns": heat.columns, "bounds": heat.bound.round(3).tolist(), "marks": marks}
    return fragment("similarity_grid.html", data=data)


def _neighbourly_order(bound: np.ndarray) -> np.ndarray:
    """The rows as leaves of an average-link tree over their profiles."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(bound) == 1:
        return np.arange(1)
    return leaves_list(linkage(bound, "average", optimal_ordering=len(bound) <= 300))


def _arrange(found: PhoneComparison) -> _HeatMap:
    """A second corpus's phones follow the order of their nearest rows."""
    bound, verdict = found.bound.copy(), found.verdict.copy()
    within = found.within_one_corpus
    rows = _neighbourly_order(bound)
    columns = rows if within else np.lexsort((-bound.max(0), bound[rows].argmax(0)))
    if within:
        np.fill_diagonal(bound, np.nan_to_num(found.stability[0]))
        np.fill_diagonal(verdict, "")
    names = [found.first.names[p] for p in rows], [found.second.names[q] for q in columns]
    return _HeatMap(*names, bound[np.ix_(rows, columns)], verdict[np.ix_(rows, columns)], within)


def _draw(heat: _HeatMap, corpora: Sequence[str], canvas: "Canvas") -> None:
    width, height = canvas.get_size_inches()
    side, start = height - 1.3 * _MARGIN_INCHES, 0.9 * _MARGIN_INCHES
    axes = canvas.add_axes((start / width, start / height, side / width, side / height))
    axes.set_title(f"Overlap between the phones of {some(corpora)}", wrap=True)
    # A light scale, so that a black mark shows on every cell.
    image = axes.imshow(heat.bound, cmap="Blues", vmin=0, vmax=0.7, aspect="auto", interpolation="none")
    for verdict, marker in (SHAREABLE, "o"), (UNDECIDED, "x"):
        y, x = np.nonzero(heat.verdict == verdict)
        axes.plot(x, y, marker, color="black", markersize=4.5, markeredgewidth=0.8)
    # Plain text draws several times faster than tick labels.
    axes.set_axis_off()
    for place, name in enumerate(heat.rows):
        axes.text(-0.7, place, name, ha="right", va="center", size=8)
    for place, name in enumerate(heat.columns):
        axes.text(place, len(heat.rows) - 0.3, name, ha="center", va="top", size=8, rotation=90)
    if not heat.within:
        canvas.supylabel(corpora[0], x=0.1 / width, size=9)
        canvas.supxlabel(corpora[-1], y=0.1 / height, size=9)
    scale = canvas.add_axes(((start + side + 0.15) / width, (start + side - 3) / height, 0.15 / width, 3 / height))
    canvas.colorbar(image, scale, label="model overlap")
    scale.set_ylim(0, 0.5)
