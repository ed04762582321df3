"""What `select` chose and left out."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import Projection, pca_section
from kaldi_stab.report.tables import Table
from kaldi_stab.selection.choose import rows_of
from kaldi_stab.selection.closeness import DRAWS, Closeness, Comparison
from kaldi_stab.selection.nearest_centroid import PcaRanking
from kaldi_stab.speakers.clusters import CLUSTERED_COMPONENTS
from kaldi_stab.speakers.components import principal_components
from kaldi_stab.speakers.traits import make_trait, speaker_traits

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_NAMED_PHONES = 10


def describe_selection(
    corpus: Corpus,
    method: str,
    budgets: Sequence[Budget],
    subsets: Sequence[set[str]],
    comparison: Comparison | None,
    ranking: PcaRanking | None,
) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page."""
    durations, person_of = corpus.data.durations, corpus.persons.person_of
    total, persons = sum(durations.values()), len(set(person_of.values()))
    answer, rows, by_speaker = [], [], {}
    for level, (budget, utts) in enumerate(zip(budgets, subsets, strict=True)):
        seconds: Counter[str] = Counter()
        for utt in sorted(utts):
            seconds[person_of[utt]] += durations[utt]  # type: ignore[assignment]
        chosen = seconds.total()
        by_speaker[f"seconds_{budget.name}"] = np.array([seconds[name] for name in corpus.speakers], float)
        rows.append((budget.text, len(utts), chosen, len(seconds)))
        answer.append(
            f"For a budget of {budget.text}, {method} chose {len(utts):,} of {len(durations):,} utterances: "
            f"{_time(chosen)} of {_time(total)} ({chosen / total:.1%}), from {len(seconds):,} of {persons:,} speakers. "
            f"It left out {_time(total - chosen)}."
        )
        if _is_short(budget, corpus, utts):
            answer.append("That is less than the budget, because nothing more is allowed or fits.")
        if comparison:
            answer.append(_closeness(comparison, level))
    if comparison and method == "match" and any(map(partial(_is_further, comparison), comparison.subsets)):
        answer.append("A greater distance than random's is no fault: match leans toward a model with fewer errors.")
    if not comparison:
        answer.append("With no alignment, the phones that it covers are unknown.")
    table = Table.from_rows("subsets", "Each subset.", ("budget", "utterances", "seconds", "speakers"), rows)
    sections = [Section("What was chosen", tables=[table, *_speaker_tables(corpus, by_speaker)])]
    if comparison:
        sections.append(_phone_section(comparison, budgets))
    if ranking:
        sections.append(pca_section(ranking, rows_of(corpus.originals(), subsets[0])))
    elif comparison:
        sections += _speaker_section(corpus, comparison, by_speaker[f"seconds_{budgets[0].name}"], budgets[0])
    return answer, sections


def _time(seconds: float) -> str:
    return f"{seconds / 3600:,.2f} h" if seconds >= 3600 else f"{max(seconds, 0) / 60:.1f} min"


def _is_short(budget: Budget, corpus: Corpus, utts: set[str]) -> bool:
    """By more than any one utterance."""
    if budget.counts_utterances:
        return len(utts) < budget.amount
    return sum(corpus.data.durations[utt] for utt in utts) + corpus.seconds.max() < budget.amount


def _closeness(comparison: Comparison, level: int) -> str:
    subset = comparison.subsets[level]
    covered, distances = (subset.tokens > 0).sum(axis=1), comparison.mean_distances(subset)
    absent = (subset.tokens[0] == 0) & (comparison.tokens > 0)
    missed = [phone for phone, is_absent in zip(comparison.phones, absent, strict=True) if is_absent]
    names = " ".join(missed[:_NAMED_PHONES]) + (" and others" if len(missed) > _NAMED_PHONES else "")
    coverage = f"{covered[0]} phones and misses {names}" if missed else f"all {covered[0]} phones"
    return (
        f"It covers {coverage}, and its phone models lie at a Bhattacharyya distance of {distances[0]:.3g} "
        f"from the corpus's. Random draws of that duration have {_span(subset.speakers[1:], ',')} speakers, "
        f"{_span(covered[1:], ',')} phones and a distance of {_span(distances[1:], '.3g')}."
    )


def _is_further(comparison: Comparison, subset: Closeness) -> bool:
    own, *draws = comparison.mean_distances(subset)
    return own > max(draws) + 1e-9


def _span(values: np.ndarray, style: str) -> str:
    return " to ".join(dict.fromkeys([format(values.min(), style), format(values.max(), style)]))


def _speaker_tables(corpus: Corpus, chosen: dict[str, np.ndarray]) -> list[Table]:
    seconds = {"seconds_available": np.bincount(corpus.speaker_of, corpus.seconds), **chosen}
    order = np.argsort(-list(chosen.values())[-1], kind="stable")
    columns = {"speaker": np.array(corpus.speakers), **seconds}
    caption = "The seconds of each speaker, most chosen first."
    tables = [Table("speakers", caption, {name: column[order] for name, column in columns.items()}, shown=10)]
    rows = [
        (trait.name, level, *sums)
        for trait in speaker_traits(corpus)
        for level, *sums in zip(trait.levels, *(np.bincount(trait.codes, s) for s in seconds.values()), strict=True)
    ]
    groups = Table.from_rows("groups", "The seconds of each group of speakers.", ("table", "value", *seconds), rows)
    return [groups, *tables] if rows else tables


def _speaker_section(corpus: Corpus, comparison: Comparison, seconds: np.ndarray, budget: Budget) -> list[Section]:
    """Nothing if the speakers do not differ."""
    space = principal_components(comparison.speaker_vectors, CLUSTERED_COMPONENTS)
    if not len(space.axes):
        return []
    traits = [*speaker_traits(corpus), make_trait("seconds chosen", [f"{amount:.0f}" for amount in seconds])]
    points = space.project(comparison.speaker_vectors)
    text = f"Speakers in their principal components. Rings are the {(seconds > 0).sum():,} in the {budget.text} subset."
    return [Projection(corpus.speakers, points, space.explained, traits, seconds > 0).section("Speakers", text)]


def _phone_section(comparison: Comparison, budgets: Sequence[Budget]) -> Section:
    header = "budget", "phone", "corpus_tokens", "tokens", "random_tokens", "distance", "random_distance"
    rows = []
    for budget, subset in zip(budgets, comparison.subsets, strict=True):
        for p in np.argsort(subset.tokens[0], kind="stable"):
            tokens, distances = subset.tokens[:, p], subset.distances[:, p]
            figures = tokens[0], tokens[1:].mean(), distances[0], distances[1:].mean()
            rows.append((budget.text, comparison.phones[p], comparison.tokens[p], *figures))
    text = (
        "The distance is Bhattacharyya's, between one Gaussian of a phone in the subset and in the corpus; 0 means "
        "the same. The figure in the summary is the mean over the phones' tokens. It describes a subset and does not "
        "score it: match leans away from the corpus on purpose, toward models that confuse fewer phones."
    )
    caption = f"Each phone of the {budgets[0].text} subset, beside the same phone in {DRAWS} random draws."
    return Section(
        "Phones, beside random draws",
        [text],
        figures=[Figure("phones", caption, partial(_draw_phones, comparison), (7.0, 3.4))],
        tables=[
            Table.from_rows("phones", "The rarest first. Random figures are means of the draws.", header, rows, 10)
        ],
    )


def _draw_phones(comparison: Comparison, canvas: "Canvas") -> None:
    axes, subset = canvas.add_axes((0.1, 0.14, 0.88, 0.83)), comparison.subsets[0]
    tokens = np.broadcast_to(comparison.tokens, subset.distances[1:].shape).ravel()
    axes.plot(tokens, subset.distances[1:].ravel(), ".", color="0.65", markersize=4, label="random draws")
    axes.plot(comparison.tokens, subset.distances[0], "o", color=COLOURS[0], markersize=4, label="chosen")
    axes.set(xlabel="Tokens of the phone in the corpus", ylabel="Distance from the corpus's model")
    if (subset.distances > 0).any():
        axes.set(xscale="log", yscale="log")
        axes.minorticks_off()
        for axis in axes.xaxis, axes.yaxis:
            axis.set_major_formatter("{x:,g}")
    axes.legend()
