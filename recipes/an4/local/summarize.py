#!/usr/bin/env python3
"""Usage: summarize.py FIGURE EXP_DIR...   Prints phone Corr and Acc for each set, and plots them against size."""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure as Canvas

from kaldi_stab.report.figures import COLOURS, MARKERS, Figure

GAUSSIANS = (1, 2, 4, 8)
METHODS = ("match", "pca", "random")
# For each way of making sets equal, each method and each size: (draws, Gaussians, [utterances, seconds, Corr, Acc]).
Scores = dict[tuple[str, str], dict[int, list[np.ndarray]]]


def read_scores(folders: list[Path]) -> Scores:
    scores: Scores = defaultdict(lambda: defaultdict(list))
    for folder in folders:
        equal, size, method, _seed = folder.name.split("-")
        _, utterances, seconds, phones, inserted, deleted, substituted = np.loadtxt(folder / "scores").T
        correct = 100 * (phones - deleted - substituted) / phones
        row = np.column_stack([utterances, seconds, correct, correct - 100 * inserted / phones])
        scores[equal, method][int(size)].append(row)
    return scores


def print_table(scores: Scores) -> None:
    for equal in ("utterances", "seconds"):
        print(f"\nEqual {equal}. Phone Corr / Acc in percent; random is the mean of its draws, with Acc's range.")
        print("size  method  utts  seconds" + "".join(f"{f'{count} a state':>27}" for count in GAUSSIANS))
        for size in scores[equal, "match"]:
            for method in METHODS:
                draws = np.array(scores[equal, method][size])
                mean, low, high = draws.mean(0), draws[..., 3].min(0), draws[..., 3].max(0)
                ranges = [f" ({a:.1f}-{b:.1f})" if len(draws) > 1 else " " * 12 for a, b in zip(low, high, strict=True)]
                cells = (f"{row[2]:.1f} / {row[3]:.1f}{extent}" for row, extent in zip(mean, ranges, strict=True))
                line = f"{size:3}%  {method:6} {mean[0, 0]:5.0f} {mean[0, 1]:8.0f}" + "".join(f"{c:>27}" for c in cells)
                print(line.rstrip())


def draw(canvas: Canvas, scores: Scores) -> None:
    canvas.set_layout_engine("constrained")
    panels = canvas.subplots(4, len(GAUSSIANS), sharey="row")
    rows = [
        (equal, x, name, y)
        for x, equal in enumerate(("utterances", "seconds"))
        for y, name in enumerate(("Corr", "Acc"), 2)
    ]
    for row, (equal, x, name, y) in zip(panels, rows, strict=True):
        for column, axes in enumerate(row):
            for method, colour, marker in zip(METHODS, COLOURS, MARKERS, strict=False):
                values = np.array(list(scores[equal, method].values()))[:, :, column]
                size, score = values[..., x].mean(1), values[..., y]
                axes.plot(size, score.mean(1), color=colour, marker=marker, markersize=4, label=method)
                axes.fill_between(size, score.min(1), score.max(1), color=colour, alpha=0.2, linewidth=0)
            axes.set(xscale="log", xlabel=f"training {equal}", title=f"{GAUSSIANS[column]} a state")
            axes.set_xticks(size, [f"{value:.0f}" for value in size])
            axes.minorticks_off()
        row[0].set_ylabel(f"phone {name} (%), equal {equal}")
    panels[0, 0].legend()


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    figure, *folders = map(Path, sys.argv[1:])
    found = read_scores(folders)
    print_table(found)
    Figure(figure.stem, "", lambda canvas: draw(canvas, found), (11, 10)).write(figure.parent, figure.suffix[1:])
