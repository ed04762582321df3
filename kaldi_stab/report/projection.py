"""Points in their principal components: a figure, and a view in the page for any two components and any table."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from kaldi_stab.report.figures import COLOURS, MARKERS, Figure
from kaldi_stab.report.page import Section, fragment
from kaldi_stab.report.tables import Table
from kaldi_stab.selection.nearest_centroid import PcaRanking
from kaldi_stab.speakers.clusters import Clusters
from kaldi_stab.speakers.traits import Trait

if TYPE_CHECKING:
    from matplotlib.figure import Figure as Canvas

_MOST_POINTS = 8000
_OTHER_COLOUR = "#999999"


@dataclass(frozen=True)
class Projection:
    names: Sequence[str]
    points: np.ndarray  # (n, components), with at least one component
    explained: np.ndarray  # (components,)
    traits: Sequence[Trait]  # at least one; the first colours the figure
    ringed: np.ndarray  # (n,) bool
    centroids: np.ndarray = field(default_factory=lambda: np.zeros((0, 5)))

    @property
    def shown(self) -> np.ndarray:
        return np.arange(0, len(self.points), 1 + (len(self.points) - 1) // _MOST_POINTS)

    def section(self, title: str, text: str, tables: Sequence[Table] = ()) -> Section:
        shown = self.shown
        colourings = [
            {"name": trait.name, "levels": trait.levels, "colours": colours, "codes": trait.codes[shown].tolist()}
            for trait, colours in map(_coloured, self.traits)
        ]
        decimals = 3 - int(np.log10(np.abs(self.points).max()))
        data = {
            "points": self.points[shown].round(decimals).tolist(),
            "names": [self.names[i] for i in shown],
            "explained": self.explained.tolist(),
            "centroids": self.centroids.round(decimals).tolist(),
            "colourings": colourings,
            "ringed": np.flatnonzero(self.ringed[shown]).tolist(),
        }
        if len(shown) < len(self.points):
            text += f" {len(shown):,} of the {len(self.points):,} points are drawn."
        caption = f"The first principal components, coloured by {self.traits[0].name}, as a figure to keep."
        figure = Figure("projection", caption, self._draw, (7.0, 3.6))
        return Section(title, [text], fragment("projection.html", data=data), [figure], tables)

    def _draw(self, canvas: "Canvas") -> None:
        (trait, colours), shown, count = _coloured(self.traits[0]), self.shown, len(self.explained)
        points, codes, size = self.points[shown], trait.codes[shown], np.clip(50 / np.sqrt(len(shown)), 1.5, 5)
        canvas.subplots_adjust(left=0.09, right=0.98, bottom=0.13, top=0.8, wspace=0.25)
        ups = range(1, min(count, 3)) or [0]
        for up, axes in zip(ups, canvas.subplots(1, len(ups), squeeze=False)[0], strict=True):
            pair, dense = [0, up], len(shown) > 1500
            lines = [
                axes.plot(*points[codes == i][:, pair].T, MARKERS[i], color=c, ms=size, mew=0, rasterized=dense)[0]
                for i, c in enumerate(colours)
            ]
            axes.plot(
                *points[self.ringed[shown]][:, pair].T, "ko", mfc="none", ms=size + 2.5, mew=0.7, rasterized=dense
            )
            axes.plot(*self.centroids[:, pair].T, "kP", mec="white", ms=10)
            across, above = (f"PC{pc + 1} ({self.explained[pc]:.1%})" for pc in pair)
            axes.set(xlabel=across, ylabel=above)
            axes.locator_params(nbins=4)
        # Matplotlib hides a label that begins with an underscore.
        labels = [f" {level[:24]}" for level in trait.levels]
        canvas.legend(
            lines,
            labels,
            loc="upper center",
            title=f"Principal components, by {trait.name[:40]}",
            ncols=4,
            markerscale=5 / size,
            handletextpad=0,
        )


def _coloured(trait: Trait) -> tuple[Trait, Sequence[str]]:
    """Past the colours that can be told apart, the rarest levels become one."""
    if len(trait.levels) <= len(COLOURS):
        return trait, COLOURS[: len(trait.levels)]
    kept = np.sort(np.argsort(-np.bincount(trait.codes), kind="stable")[: len(COLOURS) - 1])
    code = np.full(len(trait.levels), len(kept))
    code[kept] = np.arange(len(kept))
    levels = (*(trait.levels[i] for i in kept), f"{len(trait.levels) - len(kept)} others")
    return Trait(trait.name, levels, code[trait.codes]), (*COLOURS[:-1], _OTHER_COLOUR)


def cluster_trait(clusters: Clusters) -> Trait:
    return Trait("cluster", tuple(str(number + 1) for number in range(len(clusters.centroids))), clusters.labels)


def component_columns(points: np.ndarray) -> dict[str, np.ndarray]:
    return {f"pc{number}": column for number, column in enumerate(points.T, 1)}


def pca_section(ranking: PcaRanking, chosen: np.ndarray) -> Section:
    """`chosen` are rows of the corpus that was ranked."""
    clusters, count = ranking.clusters, len(ranking.points)
    taken = np.bincount(ranking.supervector_of[chosen], minlength=count) > 0
    names, traits = [f"supervector {number + 1}" for number in range(count)], [ranking.groups, cluster_trait(clusters)]
    columns = {
        "cluster": np.arange(len(clusters.centroids)) + 1,
        "supervectors": np.bincount(clusters.labels),
        "chosen": np.bincount(clusters.labels[taken], minlength=len(clusters.centroids)),
    }
    text = (
        f"The utterances make {count:,} supervectors, and their first components hold {ranking.explained.sum():.1%} "
        f"of the variance. Crosses are the centroids, and rings the {taken.sum():,} supervectors that were chosen."
    )
    table = Table("clusters", "Each cluster and its centroid.", columns | component_columns(clusters.centroids))
    projection = Projection(names, ranking.points, ranking.explained, traits, taken, clusters.centroids)
    return projection.section("The principal space", text, [table])
