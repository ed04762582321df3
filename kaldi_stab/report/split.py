"""What the parts of a split share, and how like the whole corpus they are."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.corpus.sentences import NO_SENTENCE
from kaldi_stab.report.figures import COLOURS, Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import Projection, component_columns
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted
from kaldi_stab.speakers.traits import Trait
from kaldi_stab.splitting.pool import SpeakerPool
from kaldi_stab.splitting.profiles import SpeakerProfiles
from kaldi_stab.splitting.split import LEFT_OUT, TRAIN

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

LEFT_OUT_FILE = "left_out.txt"
_FEW_SPEAKERS = 10
_SET_NAMES = {TRAIN: "training set", "test": "test set", "dev": "development set"}


def describe_split(
    pool: SpeakerPool, part_of: np.ndarray, parts: Sequence[str], speakers: list[str], profiles: SpeakerProfiles
) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page. `part_of` is (utterances,), and `profiles` are of `speakers`."""
    speaker_parts = np.full(len(pool.corpus.speakers), LEFT_OUT, object)
    speaker_parts[pool.corpus.speaker_of[part_of != LEFT_OUT]] = part_of[part_of != LEFT_OUT]
    speaker_parts = speaker_parts[pool.speaker_numbers(speakers)]
    sizes = _size_table(pool, part_of, parts, speaker_parts, profiles)
    answer = [
        "No speaker and no recording is in two parts.",
        *_size_sentences(sizes),
        *_copy_sentences(pool),
        *_text_sentences(pool, part_of, parts),
        *_difficulty_sentences(sizes, profiles),
    ]

    columns = {"speaker": np.array(speakers), "part": speaker_parts, "phone_error": 100 * profiles.errors}
    tables = [
        sizes,
        _group_table(profiles, speaker_parts, parts),
        Table("speakers", "Each speaker's part.", columns | component_columns(profiles.points), shown=0),
    ]
    text = (
        "A small recogniser was trained on this corpus to find which speakers are hard. Its phone error is not a "
        "forecast of yours. The parts were balanced on it, so they agree more closely here than they will under "
        "another recogniser."
    )
    levels = [*parts, LEFT_OUT] if LEFT_OUT in speaker_parts else list(parts)
    by_part = Trait("part", tuple(levels), np.array([levels.index(part) for part in speaker_parts]))
    caption = "The closer the curves, the more alike the parts are in their mix of easy and hard speakers."
    figure = Figure("difficulty", caption, partial(_draw_errors, profiles, speaker_parts, parts), (7.0, 3.2))
    sections = [Section("How alike the parts are", [text], figures=[figure], tables=tables)]
    if len(profiles.explained):
        held_out = np.isin(speaker_parts, parts[1:])
        projection = Projection(speakers, profiles.points, profiles.explained, [by_part, *profiles.traits], held_out)
        text = "Each point is a speaker, and speakers who sound alike lie close together. Rings mark those held out."
        sections.append(projection.section("The speakers' voices", text))
    return answer, sections


def _size_table(
    pool: SpeakerPool, part_of: np.ndarray, parts: Sequence[str], speaker_parts: np.ndarray, profiles: SpeakerProfiles
) -> Table:
    corpus, errors, weights = pool.corpus, 100 * profiles.errors, profiles.measures.weights
    offsets, rows = errors - np.average(errors, weights=weights), []
    for part in parts:
        utts, judged = part_of == part, speaker_parts == part
        seconds, speakers = corpus.seconds[utts].sum(), len(np.unique(corpus.speaker_of[utts]))
        error = np.average(errors[judged], weights=weights[judged]) if judged.any() else np.nan
        chance = _miss_by_chance(offsets, weights, max(1, judged.sum()))
        rows.append((part, speakers, utts.sum(), seconds / 3600, seconds / corpus.seconds.sum(), error, chance))
    caption = (
        "The size of each part, and its phone error in percent. random_miss is how many points that error would "
        "typically lie from the whole corpus's if the speakers had been drawn with no balancing."
    )
    header = "part", "speakers", "utterances", "hours", "share", "phone_error", "random_miss"
    return Table.from_rows("parts", caption, header, rows)


def _miss_by_chance(offsets: np.ndarray, weights: np.ndarray, drawn: int) -> float:
    """The standard error of a weighted mean of `drawn` speakers, drawn without replacement."""
    return float(np.std(offsets * weights / weights.mean(), ddof=1) * np.sqrt(1 / drawn - 1 / len(weights)))


def _size_sentences(sizes: Table) -> list[str]:
    rows = zip(*(sizes.columns[name] for name in ("part", "speakers", "hours", "share")), strict=True)
    return [
        f"The {_SET_NAMES[part]} has {counted(speakers, 'speaker')} and {hours:,.2f} h, "
        f"which is {share:.1%} of the speech."
        for part, speakers, hours, share in rows
    ]


def _copy_sentences(pool: SpeakerPool) -> list[str]:
    if not len(pool.crossing_copies):
        return []
    copy, original = (pool.corpus.utts[row] for row in pool.crossing_copies[0])
    copies = counted(len(pool.crossing_copies), "utterance")
    return [
        f"Speakers who share a recording were kept together, because of {copies} that another speaker also has. "
        f"For example, {copy} is the same recording as {original}."
    ]


def _text_sentences(pool: SpeakerPool, part_of: np.ndarray, parts: Sequence[str]) -> list[str]:
    has_text, seconds = pool.sentence_of != NO_SENTENCE, pool.corpus.seconds
    if (left_out := part_of == LEFT_OUT).any():
        return [
            f"No sentence is in two parts. That cost {counted(left_out.sum(), 'utterance')}, or "
            f"{seconds[left_out].sum() / seconds.sum():.1%} of the speech, which {LEFT_OUT_FILE} lists."
        ]
    if not has_text.any():
        return []
    in_train = has_text & np.isin(pool.sentence_of, pool.sentence_of[part_of == TRAIN])
    sentences = []
    for part in parts[1:]:
        own, name = part_of == part, _SET_NAMES[part]
        if shared := np.count_nonzero(own & in_train):
            sentences.append(
                f"The training set also has the text of {shared:,} of the {own.sum():,} sentences in the {name}, "
                "which can make a model look better than it is. To prevent that, give --disjoint-text."
            )
        else:
            sentences.append(f"No sentence of the {name} is in the training set.")
    return sentences


def _difficulty_sentences(sizes: Table, profiles: SpeakerProfiles) -> list[str]:
    whole, sentences = np.average(profiles.errors, weights=profiles.measures.weights), []
    rows = zip(*(sizes.columns[name][1:] for name in ("part", "speakers", "phone_error")), strict=True)
    for part, speakers, error in rows:
        sentence = (
            f"A small recogniser makes {error:.1f}% phone errors on the speakers of the {_SET_NAMES[part]}, "
            f"and {whole:.1%} on the whole corpus."
        )
        if speakers < _FEW_SPEAKERS:
            sentence += f" An error rate that is measured on only {counted(speakers, 'speaker')} is rough."
        sentences.append(sentence)
    return sentences


def _group_table(profiles: SpeakerProfiles, speaker_parts: np.ndarray, parts: Sequence[str]) -> Table:
    rows = []
    for trait in profiles.traits:
        counts = [np.bincount(trait.codes[speaker_parts == part], minlength=len(trait.levels)) for part in parts]
        percents = [(100 * own / max(1, own.sum())).round(1) for own in (*counts, np.bincount(trait.codes))]
        rows += [(trait.name, *row) for row in zip(trait.levels, *counts, *percents, strict=True)]
    header = "table", "value", *parts, *(f"{part}_percent" for part in (*parts, "corpus"))
    caption = "How many speakers of each group each part has, and their percentage of that part and of the corpus."
    return Table.from_rows("groups", caption, header, rows)


def _draw_errors(profiles: SpeakerProfiles, speaker_parts: np.ndarray, parts: Sequence[str], canvas: "Canvas") -> None:
    axes = canvas.add_axes((0.09, 0.15, 0.89, 0.75))
    for part, colour, style in zip(parts, COLOURS, ("-", "--", ":"), strict=False):
        errors = np.sort(100 * profiles.errors[speaker_parts == part])
        percents = np.linspace(0, 100, len(errors) + 1)[1:]
        axes.step([*errors[:1], *errors], [0, *percents][: len(errors) + 1], style, where="post", label=part, c=colour)
    axes.set(xlabel="Phone error (%)", ylabel="Speakers at or below it (%)", title="How hard each part's speakers are")
    axes.legend(loc="lower right")
