"""What `select` chose, and whether it is better than a random draw."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.corpus.budget import Budget
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import pca_section
from kaldi_stab.report.select_check import check_section, check_sentence
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted, duration, some
from kaldi_stab.selection.candidates import Pool
from kaldi_stab.selection.check import WorthCheck
from kaldi_stab.selection.contents import DRAWS, Comparison, Contents
from kaldi_stab.selection.guessing import Phones
from kaldi_stab.selection.nearest_centroid import PcaRanking
from kaldi_stab.speakers.traits import speaker_traits

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_LEAST_DIFFERENCE = 0.02  # a smaller one is not worth a word, even when no draw reaches it
_GUESSES = {
    Phones.RECOGNISED: "Most of the speech has no transcript, so a recogniser trained on the rest guessed its phones.",
    Phones.SEGMENTED: (
        "The speech has no transcripts, so sounds cut at changes of the spectrum stood in for phones. "
        "Expect only a small gain over a random draw."
    ),
}


@dataclass(frozen=True)
class BudgetOutcome:
    """Of one budget."""

    budget: Budget
    utts: set[str]
    comparison: Comparison
    check: WorthCheck | None


@dataclass(frozen=True)
class _Measure:
    name: str  # a plural, which follows a number
    subset: float
    draws: np.ndarray

    @property
    def change(self) -> float:
        """From the draws' mean, as a share of it."""
        return self.subset / self.draws.mean() - 1

    @property
    def is_clear(self) -> bool:
        return abs(self.change) >= _LEAST_DIFFERENCE and not self.draws.min() <= self.subset <= self.draws.max()


def describe_selection(
    pool: Pool, method: str, phones: Phones, outcomes: Sequence[BudgetOutcome], ranking: PcaRanking | None
) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page."""
    corpus, answer = pool.corpus, []
    for outcome in outcomes:
        answer += _size_sentences(pool, method, outcome)
        if method != "random":
            answer.append(_comparison_sentence(_measures(outcome.comparison, phones)))
        if phones is Phones.ALIGNED and (missed := _missed_phones(corpus, outcome)):
            answer.append(f"It has no token of {some(missed)}.")
        if outcome.check:
            answer.append(check_sentence(outcome.check))
    if phones in _GUESSES:
        answer.append(_GUESSES[phones])
    checks = {outcome.budget.text: outcome.check for outcome in outcomes if outcome.check}
    if phones is Phones.ALIGNED and method != "random" and not checks:
        answer.append("To measure what the choice is worth in phone errors, run it again with --check.")

    sections = [check_section(checks)] if checks else []
    sections += [_comparison_section(outcomes, phones), _chosen_section(pool, outcomes)]
    if phones is Phones.ALIGNED:
        sections.append(_phone_section(corpus, outcomes))
    if ranking:
        sections.append(pca_section(ranking, np.flatnonzero(pool.holds(outcomes[0].utts))))
    return answer, sections


def _size_sentences(pool: Pool, method: str, outcome: BudgetOutcome) -> list[str]:
    budget, durations, person_of = outcome.budget, pool.corpus.data.durations, pool.corpus.persons.person_of
    total, (utterances, seconds, speakers) = sum(durations.values()), _size(pool.corpus, outcome.utts)
    sentences = [
        f"For a budget of {budget.text}, the {method} method chose {utterances:,} of "
        f"{counted(len(durations), 'utterance')}. They last {duration(seconds)}, which is {seconds / total:.1%} of "
        f"{duration(total)}, and come from {speakers:,} of {counted(len(set(person_of.values())), 'speaker')}."
    ]
    spent, largest = (utterances, pool.sizes.max()) if budget.counts_utterances else (seconds, pool.seconds.max())
    if spent + largest <= budget.amount:
        sentences.append("That is less than the budget, because nothing more is allowed or fits.")
    return sentences


def _size(corpus: Corpus, utts: set[str]) -> tuple[int, float, int]:
    """Utterances, seconds and speakers."""
    seconds = sum(corpus.data.durations[utt] for utt in sorted(utts))
    return len(utts), seconds, len({corpus.persons.person_of[utt] for utt in utts})


def _measures(comparison: Comparison, phones: Phones) -> list[_Measure]:
    measures: dict[str, Callable[[Contents], float]] = {}
    if phones is Phones.ALIGNED:
        measures["seconds of clear speech"] = lambda contents: contents.clear_seconds
        measures["phone tokens"] = lambda contents: contents.speech_tokens
        measures["different triphones"] = lambda contents: contents.triphones
        measures["seconds of speech"] = lambda contents: contents.speech_seconds
    elif phones is not Phones.UNKNOWN:
        measures["guessed phone tokens"] = lambda contents: contents.speech_tokens
    measures["different sentences"] = lambda contents: contents.sentences
    measures["speakers"] = lambda contents: contents.speakers
    measures["effective speakers"] = lambda contents: contents.effective_speakers
    found = [
        _Measure(name, measure(comparison.subset), np.array(list(map(measure, comparison.draws))))
        for name, measure in measures.items()
    ]
    return [measure for measure in found if measure.draws.all()]


def _comparison_sentence(measures: Sequence[_Measure]) -> str:
    clear = [measure for measure in measures if measure.is_clear]
    if not clear:
        return f"It does not clearly differ from {DRAWS} random draws that were made under the same limits."
    differences = [
        f"{abs(measure.change):.0%} {'more' if measure.change > 0 else 'fewer'} {measure.name}" for measure in clear
    ]
    sentence = f"Beside {DRAWS} random draws that were made under the same limits, it has {some(differences)}."
    if clear[-1].name == "effective speakers":
        own, drawn = clear[-1].subset, clear[-1].draws.mean()
        sentence += f" Its time is spread as if {own:,.0f} speakers had equal shares, against {drawn:,.0f}."
    return sentence


def _comparison_section(outcomes: Sequence[BudgetOutcome], phones: Phones) -> Section:
    text = (
        f"The {DRAWS} random draws have the subset's budget and limits, and come from the same utterances. Perturbed "
        "copies and pauses are not counted. Speech is clear as far as a small classifier, trained on this corpus, can "
        "tell its phones from the sound. A triphone is a phone with its two neighbours. The effective number of "
        "speakers is how many speakers with equal shares would spread the time as widely."
    )
    header = "budget", "measure", "subset", "random_mean", "random_least", "random_most", "difference_percent"
    rows = [
        (outcome.budget.text, m.name, m.subset, m.draws.mean(), m.draws.min(), m.draws.max(), round(100 * m.change, 1))
        for outcome in outcomes
        for m in _measures(outcome.comparison, phones)
    ]
    measures, figures = _measures(outcomes[0].comparison, phones), []
    if measures:
        caption = f"The {outcomes[0].budget.text} subset and each random draw, against the mean of the draws."
        figures.append(Figure("contents", caption, partial(_draw, measures), (7.0, 1.2 + 0.3 * len(measures))))
    table = Table.from_rows("contents", "What each subset holds.", header, rows)
    return Section("Beside random draws", [text], figures=figures, tables=[table])


def _draw(measures: Sequence[_Measure], canvas: "Canvas") -> None:
    height = canvas.get_figheight()
    axes = canvas.add_axes((0.24, 0.5 / height, 0.74, 1 - 0.9 / height))
    places = np.arange(len(measures))
    draws = np.array([100 * (measure.draws / measure.draws.mean() - 1) for measure in measures])
    axes.barh(places, [100 * measure.change for measure in measures], 0.6, color=COLOURS[0], label="the subset")
    axes.plot(draws.ravel(), places.repeat(DRAWS), "|", color="0.15", markersize=12, label="random draws")
    axes.set_yticks(places, [measure.name for measure in measures])
    axes.set(xlabel="Difference from the mean of the draws (%)", ylim=(len(measures) - 0.5, -0.5))
    axes.set_title("What the subset has more of", loc="left", fontsize=10, y=1)
    canvas.legend(loc="upper right", ncols=2, columnspacing=1, handletextpad=0.4)


def _chosen_section(pool: Pool, outcomes: Sequence[BudgetOutcome]) -> Section:
    corpus = pool.corpus
    sizes = [(outcome.budget.text, *_size(corpus, outcome.utts)) for outcome in outcomes]
    tables = [Table.from_rows("subsets", "Each subset.", ("budget", "utterances", "seconds", "speakers"), sizes)]

    seconds = {"available": np.bincount(corpus.speaker_of, pool.seconds)}
    seconds |= {outcome.budget.name: _speaker_seconds(corpus, outcome.utts) for outcome in outcomes}
    columns = {f"seconds_{name}": own for name, own in seconds.items()}
    columns |= {f"percent_{name}": 100 * own / max(own.sum(), 1e-9) for name, own in seconds.items()}
    groups = [
        (trait.name, level, *(own[trait.codes == code].sum().round(1) for own in columns.values()))
        for trait in speaker_traits(corpus)
        for code, level in enumerate(trait.levels)
    ]
    if groups:
        caption = "Each group of speakers, with its seconds and its share of what was available and of each subset."
        tables.append(Table.from_rows("groups", caption, ("table", "value", *columns), groups))
    order = np.argsort(-seconds[outcomes[-1].budget.name], kind="stable")
    by_speaker = {"speaker": np.array(corpus.speakers)[order]}
    by_speaker |= {name: own[order].round(2) for name, own in columns.items()}
    tables.append(Table("speakers", "The same for each speaker, from the most chosen down.", by_speaker))
    return Section("What was chosen", tables=tables)


def _speaker_seconds(corpus: Corpus, utts: set[str]) -> np.ndarray:
    seconds: dict[str, float] = defaultdict(float)
    for utt in sorted(utts):
        seconds[corpus.persons.person_of[utt]] += corpus.data.durations[utt]
    return np.array([seconds[speaker] for speaker in corpus.speakers])


def _missed_phones(corpus: Corpus, outcome: BudgetOutcome) -> list[str]:
    absent = np.flatnonzero(corpus.is_speech & (outcome.comparison.subset.phone_tokens == 0))
    return [corpus.phones[phone] for phone in absent if phone in corpus.tokens.phone]


def _phone_section(corpus: Corpus, outcomes: Sequence[BudgetOutcome]) -> Section:
    in_corpus, rows = np.bincount(corpus.tokens.phone, minlength=len(corpus.phones)), []
    for outcome in outcomes:
        own = outcome.comparison.subset.phone_tokens
        drawn = np.mean([draw.phone_tokens for draw in outcome.comparison.draws], axis=0)
        spoken = [phone for phone in np.argsort(own, kind="stable") if corpus.is_speech[phone]]
        rows += [(outcome.budget.text, corpus.phones[p], in_corpus[p], own[p], drawn[p]) for p in spoken]
    caption = "Each phone's tokens in the corpus, in the subset and in an average random draw, from the rarest up."
    header = "budget", "phone", "corpus_tokens", "tokens", "random_tokens"
    return Section("Phones", tables=[Table.from_rows("phones", caption, header, rows)])
