"""What varies between speakers, what explains it, and what stands apart."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.report.figures import Figure
from kaldi_stab.report.page import Section
from kaldi_stab.report.projection import Projection, cluster_trait, component_columns
from kaldi_stab.report.tables import Table
from kaldi_stab.variation.analysis import Variation
from kaldi_stab.variation.outliers import FLAG_SCORE, Outliers

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

EXCLUDE = "exclude.txt"
_DESCRIBED_COMPONENTS = 3
_NAMED_PHONES = 5
_DRAWN_PHONES = 45


def describe_variation(found: Variation) -> tuple[list[str], list[Section]]:
    """The answer, and the sections of the page."""
    speakers, utterances = found.speaker_outliers, found.utterance_outliers
    answer = [
        *(_component_sentence(found, pc) for pc in range(min(_DESCRIBED_COMPONENTS, len(found.explained)))),
        f"The {len(speakers.names):,} speakers fall into {len(found.clusters.centroids)} clusters.",
        _outlier_sentence(speakers, "speaker", ""),
        _outlier_sentence(utterances, "utterance", f" {EXCLUDE} lists them for select --exclude."),
    ]
    outliers = Section(
        "Outliers",
        [f"A score counts robust deviations from the corpus's median, and {FLAG_SCORE:g} or more is flagged."],
        tables=[
            _outlier_table("speaker_outliers", "speaker", speakers),
            _outlier_table("outliers", "utterance", utterances),
        ],
    )
    return answer, [_components_section(found), _speakers_section(found), _loadings_section(found), outliers]


def _carriers(found: Variation, pc: int) -> tuple[str, float]:
    """The phones that load most on a component, and their share of it."""
    shares = np.square(found.loadings[pc]).sum(axis=(1, 2))
    top = np.argsort(-shares, kind="stable")[:_NAMED_PHONES]
    return " ".join(found.phones[p] for p in top), shares[top].sum()


def _component_sentence(found: Variation, pc: int) -> str:
    opening = f"PC{pc + 1} holds {found.explained[pc]:.1%} of the variance between speakers"
    if name := found.explanations[pc]:
        association = found.associations[name]
        auc = f" (AUC {association.auc[pc]:.2f})" if np.isfinite(association.auc[pc]) else ""
        return f"{opening}, and {name} explains {association.share[pc]:.0%} of it{auc}."
    phones, share = _carriers(found, pc)
    return f"{opening}. No speaker table explains it; the phones {phones} carry {share:.0%} of it."


def _outlier_sentence(outliers: Outliers, kind: str, remedy: str) -> str:
    if not len(flagged := outliers.flagged):
        return f"No {kind} stands apart from the rest."
    count = f"{len(flagged):,} of {len(outliers.names):,} {kind}s stand{'s' * (len(flagged) == 1)} apart"
    return f"{count}. The furthest is {outliers.names[flagged[0]]}: {outliers.reasons[flagged[0]]}.{remedy}"


def _outlier_table(name: str, kind: str, outliers: Outliers) -> Table:
    order = outliers.order.tolist()
    columns: dict[str, Sequence[object] | np.ndarray] = {
        kind: [outliers.names[i] for i in order],
        "score": outliers.scores[order],
        "flagged": np.where(outliers.scores[order] >= FLAG_SCORE, "yes", "no"),
        "reason": [outliers.reasons[i] for i in order],
    }
    return Table(name, f"Every {kind}, the furthest first, with the measure that it does worst on.", columns, 10)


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
        "The share of each component that each table, or pair of tables, accounts for.",
        ("component", "table", "share", "auc", "p_value"),
        [(pc + 1, name, a.share[pc], a.auc[pc], a.p_value[pc]) for pc in pcs for name, a in found.associations.items()],
        shown=min(12, _DESCRIBED_COMPONENTS * len(found.associations)),
    )
    return Section("Variance explained", tables=[components, associations])


def _speakers_section(found: Variation) -> Section:
    clusters, outliers = found.clusters, found.speaker_outliers
    traits = [*sorted(found.traits, key=lambda trait: trait.name != found.explanations[0]), cluster_trait(clusters)]
    columns = {"speaker": np.array(outliers.names), **component_columns(found.points), "cluster": clusters.labels + 1}
    sizes = {"cluster": np.arange(len(clusters.centroids)) + 1, "speakers": np.bincount(clusters.labels)}
    tables = [
        Table("clusters", "Each cluster and its centroid.", sizes | component_columns(clusters.centroids)),
        Table("speakers", "Each speaker's components and cluster.", columns, shown=0),
    ]
    flagged = outliers.scores >= FLAG_SCORE
    projection = Projection(outliers.names, found.points, found.explained, traits, flagged, clusters.centroids)
    text = "Each point is a speaker; rest on one for its name. Crosses are centroids, and rings are outliers."
    return projection.section("Speakers", text, tables)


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
    caption = f"The share of each component in each phone (up to {_DRAWN_PHONES}), state and coefficient."
    tables = [
        Table("loading_shares", "The shares of the figure.", parts | component_columns(np.vstack(shares)), shown=0),
        Table("loadings", "Every loading, with its sign.", every, shown=0),
    ]
    return Section(
        "Loadings", figures=[Figure("loadings", caption, partial(_draw_loadings, found.phones, shares))], tables=tables
    )


def _draw_loadings(phones: Sequence[str], shares: list[np.ndarray], canvas: "Canvas") -> None:
    by_phone, by_state, by_coefficient = (100 * share[:, :_DESCRIBED_COMPONENTS] for share in shares)
    top = np.sort(np.argsort(-by_phone.max(axis=1), kind="stable")[:_DRAWN_PHONES])
    top = top[np.argsort(-by_phone[top, 0], kind="stable")]
    panels = [
        ((0.08, 0.62, 0.9, 0.3), by_phone[top], 0, ""),
        ((0.08, 0.12, 0.18, 0.3), by_state, 1, "state"),
        ((0.35, 0.12, 0.63, 0.3), by_coefficient, 0, "coefficient"),
    ]
    for place, values, first, label in panels:
        axes, along = canvas.add_axes(place), first + np.arange(len(values))
        lines = [axes.plot(along, share, f"{m}-", ms=3, lw=0.8)[0] for share, m in zip(values.T, "os^", strict=False)]
        axes.set(xlabel=label, ylabel="%", ylim=(0, 1.1 * values.max()))
        axes.locator_params(axis="y", nbins=3)
        axes.locator_params(axis="x", nbins=7, integer=True)
    # Plain text draws several times faster than ticks.
    axes = canvas.axes[0]
    axes.set_xticks([])
    for x, p in enumerate(top):
        axes.text(x, -0.04, phones[p][:8], transform=axes.get_xaxis_transform(), rotation=90, ha="center", va="top")
    canvas.legend(lines, [f"PC{pc + 1}" for pc in range(len(lines))], loc="upper center", ncols=3)
