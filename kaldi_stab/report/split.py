"""How alike the parts of a split are."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import Projection, component_columns
from kaldi_stab.report.tables import Table
from kaldi_stab.speakers.traits import Trait
from kaldi_stab.splitting.split import TRAIN, SpeakerProfiles

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_FEW_SPEAKERS = 10


def describe_split(
    corpus: Corpus, profiles: SpeakerProfiles, part_of: np.ndarray, parts: Mapping[str, Sequence[str]]
) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page. `part_of` is (speakers,), and `parts` has the utterances."""
    durations, person_of = corpus.data.durations, corpus.persons.person_of
    errors, weights, total = profiles.errors, profiles.measures.weights, sum(durations.values())
    whole = np.average(errors, weights=weights)
    sizes, verdicts, rows = [], [], []
    for part, utts in parts.items():
        own, seconds = part_of == part, sum(durations[utt] for utt in utts)
        speakers, error = len({person_of[utt] for utt in utts}), np.average(errors[own], weights=weights[own])
        chance = _miss_by_chance(errors - whole, weights, own.sum())
        rows.append((part, speakers, len(utts), seconds / 3600, seconds / total, 100 * error, 100 * chance))
        sizes.append(f"{part} has {speakers:,} ({seconds / 3600:,.2f} h, {seconds / total:.1%})")
        if part != TRAIN:
            verdicts.append(
                f"A small recogniser has {error:.1%} phone error on {part} and {whole:.1%} on the whole corpus. "
                f"As many speakers drawn at random would typically miss by {100 * chance:.1f} points."
            )
        if part != TRAIN and speakers < _FEW_SPEAKERS:
            verdicts.append(f"With only {speakers} speaker{'s' * (speakers > 1)}, {part} gives a rough error rate.")
    answer = [f"No speaker is in two parts: {', '.join(sizes)}.", *verdicts]

    header = "part", "speakers", "utterances", "hours", "share", "phone_error", "random_miss"
    columns = {"speaker": np.array(corpus.speakers), "part": part_of, "phone_error": 100 * errors}
    tables = [
        Table.from_rows("parts", "Each part, and the small recogniser's error on it in percent.", header, rows),
        _group_table(profiles, part_of, list(parts)),
        Table("speakers", "Each speaker's part.", columns | component_columns(profiles.points), shown=0),
    ]
    text = (
        "The speakers were balanced on this recogniser's errors, so they agree more closely than another "
        "recogniser's will. It was fitted to this corpus, and its error rate is not a forecast of yours."
    )
    by_part = Trait("part", tuple(parts), np.array([list(parts).index(part) for part in part_of]))
    figure = Figure("difficulty", "The speakers of each part.", partial(_draw_errors, profiles, by_part), (7.0, 3.0))
    sections = [Section("The parts", [text], figures=[figure], tables=tables)]
    if len(profiles.explained):
        traits = [by_part, *profiles.traits]
        projection = Projection(corpus.speakers, profiles.points, profiles.explained, traits, part_of != TRAIN)
        sections.append(projection.section("Speakers", "Each point is a speaker, and rings are those held out."))
    return answer, sections


def _miss_by_chance(offsets: np.ndarray, weights: np.ndarray, drawn: int) -> float:
    """The standard error of a weighted mean of `drawn` speakers, drawn without replacement."""
    return float(np.std(offsets * weights / weights.mean(), ddof=1) * np.sqrt(1 / drawn - 1 / len(weights)))


def _group_table(profiles: SpeakerProfiles, part_of: np.ndarray, parts: Sequence[str]) -> Table:
    rows = [
        (trait.name, *row)
        for trait in profiles.traits
        for row in zip(
            trait.levels,
            *(np.bincount(trait.codes[part_of == part], minlength=len(trait.levels)) for part in parts),
            strict=True,
        )
    ]
    return Table.from_rows("groups", "The speakers of each group in each part.", ("table", "value", *parts), rows)


def _draw_errors(profiles: SpeakerProfiles, parts: Trait, canvas: "Canvas") -> None:
    axes = canvas.add_axes((0.09, 0.16, 0.89, 0.8))
    for code, (part, style) in enumerate(zip(parts.levels, ("-", "--", ":"), strict=False)):
        axes.ecdf(100 * profiles.errors[parts.codes == code], label=part, color=COLOURS[code], linestyle=style)
    axes.set(xlabel="The small recogniser's phone error (%)", ylabel="Share of speakers at or below")
    axes.legend(loc="lower right")
