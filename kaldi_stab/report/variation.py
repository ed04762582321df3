"""What varies between speakers, what explains it, and what stands apart."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.audit.findings import FLAG_SCORE
from kaldi_stab.audit.ranking import Ranking
from kaldi_stab.report.audit_reasons import EXCLUDE, SCORE_TEXT, ranking_table, reason
from kaldi_stab.report.figures import Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import Projection, cluster_trait, component_columns
from kaldi_stab.report.tables import Table
from kaldi_stab.report.words import counted
from kaldi_stab.variation.analysis import Variation

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_DESCRIBED_COMPONENTS = 3
_NAMED_PHONES = 5
_DRAWN_PHONES = 45


def describe_variation(found: Variation) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page."""
    answer = [
        *(_component_sentence(found, pc) for pc in range(min(_DESCRIBED_COMPONENTS, len(found.explained)))),
        f"The {len(found.speakers):,} speakers fall into {counted(len(found.clusters.centroids), 'cluster')}.",
        _speaker_sentence(found),
        _utterance_sentence(found.utterance_outliers),
    ]
    advice = "An unusual speaker is often the one that a model most needs, so speakers are never excluded for you."
    tables = [_speaker_outlier_table(found), ranking_table("outliers", found.utterance_outliers)]
    outliers = Section("What stands apart", [SCORE_TEXT, advice], tables=tables)
    return answer, [_speakers_section(found), _components_section(found), _loadings_section(found), outliers]


def _carriers(found: Variation, pc: int) -> tuple[str, float]:
    """The phones that load most on a component, and their share of it."""
    shares = np.square(found.loadings[pc]).sum(axis=(1, 2))
    top = np.argsort(-shares, kind="stable")[:_NAMED_PHONES]
    return " ".join(found.phones[p] for p in top), shares[top].sum()


def _component_sentence(found: Variation, pc: int) -> str:
    name = "The main way in which the speakers differ, principal component 1 (PC1)," if pc == 0 else f"PC{pc + 1}"
    opening = f"{name} holds {found.explained[pc]:.1%} of the variance between them."
    if table := found.explanations[pc]:
        tables = f"tables {table.replace(' × ', ' and ')} explain" if " × " in table else f"table {table} explains"
        return f"{opening} The {tables} {found.associations[table].share[pc]:.0%} of it."
    phones, share = _carriers(found, pc)
    return f"{opening} No speaker table explains it. The phones {phones} carry {share:.0%} of it."


def _speaker_reason(found: Variation, speaker: int) -> str:
    outliers = found.speaker_outliers
    if outliers.scores[speaker] < FLAG_SCORE:
        return ""
    if outliers.is_far[speaker]:
        return f"the voice is far from the average, most of all in {' '.join(outliers.furthest_phones[speaker])}"
    return "most of the utterances match their phones poorly"


def _speaker_sentence(found: Variation) -> str:
    if not len(flagged := found.speaker_outliers.flagged):
        return "No speaker stands apart from the rest."
    count = f"{counted(len(flagged), 'speaker')} {'stands' if len(flagged) == 1 else 'stand'} apart from the rest."
    return f"{count} The furthest is {found.speakers[flagged[0]]}: {_speaker_reason(found, flagged[0])}."


def _utterance_sentence(ranking: Ranking) -> str:
    advice = "To check the transcripts word by word and find second copies, run kaldi-stab audit."
    if not (count := len(ranking.flagged)):
        return f"No utterance stands apart from the rest. {advice}"
    return (
        f"{count:,} of the {len(ranking.names):,} utterances {'is' if count == 1 else 'are'} flagged, and listed in "
        f"{EXCLUDE} for select --exclude. The worst is {ranking.flagged[0]}: {reason(ranking.findings[0])}. {advice}"
    )


def _speaker_outlier_table(found: Variation) -> Table:
    scores = found.speaker_outliers.scores
    rows = [
        (found.speakers[s], scores[s], "yes" if scores[s] >= FLAG_SCORE else "no", _speaker_reason(found, s))
        for s in found.speaker_outliers.order.tolist()
    ]
    header = "speaker", "score", "flagged", "reason"
    return Table.from_rows("speaker_outliers", "Every speaker, the furthest from the rest first.", header, rows, 10)


def _components_section(found: Variation) -> Section:
    pcs = range(len(found.explained))
    components = Table.from_rows(
        "components",
        "Each component's share of the variance, the table that explains it, and the phones that carry most of it.",
        ("component", "variance", "cumulative", "explained_by", "phones"),
        [
            (pc + 1, found.explained[pc], found.explained[: pc + 1].sum(), found.explanations[pc] or "none", phones)
            for pc, (phones, _) in enumerate(_carriers(found, pc) for pc in pcs)
        ],
    )
    associations = Table.from_rows(
        "associations",
        "The share of each component that each table, or pair of tables, accounts for. For a table of two groups, auc "
        "is how well the component separates them, from 0.5 for not at all to 1 for perfectly.",
        ("component", "table", "share", "auc", "p_value"),
        [(pc + 1, name, a.share[pc], a.auc[pc], a.p_value[pc]) for pc in pcs for name, a in found.associations.items()],
        shown=min(12, _DESCRIBED_COMPONENTS * len(found.associations)),
    )
    text = "Shares in these tables run from 0 to 1. To test a guess at a cause, add it as a spk2* table and run again."
    return Section("What explains each component", [text], tables=[components, associations])


def _speakers_section(found: Variation) -> Section:
    clusters, outliers = found.clusters, found.speaker_outliers
    traits = [*sorted(found.traits, key=lambda trait: trait.name != found.explanations[0]), cluster_trait(clusters)]
    columns = {"speaker": np.array(found.speakers), **component_columns(found.points), "cluster": clusters.labels + 1}
    sizes = {"cluster": np.arange(len(clusters.centroids)) + 1, "speakers": np.bincount(clusters.labels)}
    tables = [
        Table("clusters", "Each cluster and its centroid.", sizes | component_columns(clusters.centroids)),
        Table("speakers", "Each speaker's components and cluster.", columns, shown=0),
    ]
    flagged = outliers.scores >= FLAG_SCORE
    projection = Projection(found.speakers, found.points, found.explained, traits, flagged, clusters.centroids)
    text = (
        "A speaker is described by the mean features of each phone, and a principal component is a direction in which "
        "those descriptions differ most. Each point is a speaker, and shows its name under the pointer. Crosses mark "
        "the centres of clusters, and rings mark speakers who stand apart."
    )
    return projection.section("How the speakers differ", text, tables)


def _loadings_section(found: Variation) -> Section:
    loadings = found.loadings
    phone, state, coefficient = np.indices(loadings.shape[1:]).reshape(3, -1)
    columns = {"phone": np.array(found.phones)[phone], "state": state + 1, "coefficient": coefficient}
    every = columns | component_columns(loadings.reshape(len(loadings), -1).T)
    labels = {"phone": found.phones, "state": range(1, 4), "coefficient": range(loadings.shape[3])}
    squares = np.square(loadings)
    shares = [squares.sum(axis=others).T for others in ((2, 3), (1, 3), (1, 2))]
    parts = {
        "by": np.repeat(list(labels), [len(names) for names in labels.values()]),
        "name": np.array([str(name) for names in labels.values() for name in names]),
    }
    caption = (
        f"How much of each component lies in each phone (up to {_DRAWN_PHONES} are drawn), in the start, middle and "
        "end state of a phone, and in each feature coefficient."
    )
    tables = [
        Table(
            "loading_shares", "The numbers behind the figure.", parts | component_columns(np.vstack(shares)), shown=0
        ),
        Table(
            "loadings",
            "The weight, or loading, of every phone, state and coefficient in each component.",
            every,
            shown=0,
        ),
    ]
    return Section(
        "Where each component lies",
        figures=[Figure("loadings", caption, partial(_draw_loadings, found.phones, shares))],
        tables=tables,
    )


def _draw_loadings(phones: Sequence[str], shares: list[np.ndarray], canvas: "Canvas") -> None:
    by_phone, by_state, by_coefficient = (100 * share[:, :_DESCRIBED_COMPONENTS] for share in shares)
    top = np.sort(np.argsort(-by_phone.max(axis=1), kind="stable")[:_DRAWN_PHONES])
    top = top[np.argsort(-by_phone[top, 0], kind="stable")]
    panels = [
        ((0.08, 0.6, 0.9, 0.26), by_phone[top], 0, ""),
        ((0.08, 0.12, 0.18, 0.3), by_state, 1, "state"),
        ((0.35, 0.12, 0.63, 0.3), by_coefficient, 0, "coefficient"),
    ]
    for place, values, first, label in panels:
        axes, along = canvas.add_axes(place), first + np.arange(len(values))
        lines = [axes.plot(along, share, f"{m}-", ms=3, lw=0.8)[0] for share, m in zip(values.T, "os^", strict=False)]
        axes.set(xlabel=label, ylabel="Share (%)", ylim=(0, 1.1 * values.max()))
        axes.locator_params(axis="y", nbins=3)
        axes.locator_params(axis="x", nbins=7, integer=True)
    # Plain text draws several times faster than ticks.
    axes = canvas.axes[0]
    axes.set_xticks([])
    for x, p in enumerate(top):
        axes.text(x, -0.04, phones[p][:8], transform=axes.get_xaxis_transform(), rotation=90, ha="center", va="top")
    canvas.legend(lines, [f"PC{pc + 1}" for pc in range(len(lines))], loc="upper right", ncols=3)
    axes.set_title("Where each component lies", loc="left")
