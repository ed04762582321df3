"""The evidence on the page of `stability`."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

from kaldi_stab.report.page import Section
from kaldi_stab.report.stability_explorer import explorer
from kaldi_stab.report.stability_figures import paper_figures
from kaldi_stab.report.tables import Table
from kaldi_stab.stability.estimators import EstimatorCheck
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.tables import Cell, ClassVariability, PhoneVariability
from kaldi_stab.stability.variability import SATURATION_SHARE, SATURATION_SPEAKERS

BOUND_IN_WORDS = (
    "A phone's model is trained on several sets of different speakers, and the Bhattacharyya bound measures how far "
    "each pair of those models overlaps. It is 0.5 when they agree, and lower the more they depend on who was recorded."
)
_VARIABILITY = (
    "With S speakers and n tokens from each, the distance −ln(2 × bound) is close to inter_speaker / S + "
    f"intra_speaker / (S n). With {SATURATION_SPEAKERS} speakers, the saturation point is the n that gives "
    f"{SATURATION_SHARE:.0%} of the bound that endless tokens would. These figures are for one diagonal Gaussian."
)


def record_table(name: str, caption: str, record: type, rows: Sequence[object], shown: int = 20) -> Table:
    """A column for each field of the dataclass `record`."""
    return Table(name, caption, {f.name: [getattr(row, f.name) for row in rows] for f in fields(record)}, shown)


def stability_sections(
    groups: Mapping[str, Surfaces],
    classes: Mapping[str, str],
    cells: Sequence[Cell],
    phones: Sequence[PhoneVariability],
    by_class: Sequence[ClassVariability],
    target: float,
) -> list[Section]:
    """The first of `groups` is the whole corpus."""
    whole = next(iter(groups.values()))
    worst_first = sorted(phones, key=lambda row: (list(groups).index(row.group), row.bound))
    variability = [
        record_table("classes", "Variability by phone class.", ClassVariability, by_class, 100),
        record_table("phones", "Each phone in the whole corpus, worst first.", PhoneVariability, worst_first, 300),
    ]
    estimators = (
        "Estimators of the bound on pairs of this corpus's models: the paper's equation 6 with 20,000 samples, and the "
        f"pooled estimator used for mixtures. Samples are what each needs for an sd of {whole.grid.precision:g}."
    )
    measurements = [
        record_table("stability", "The mean and deviation of the bound in every cell.", Cell, cells, 0),
        record_table("estimators", estimators, EstimatorCheck, whole.estimators),
    ]
    figures = paper_figures(whole, classes, target)
    return [
        Section("Any phone or class", [BOUND_IN_WORDS], explorer(groups, classes, target)),
        *([Section("Phones side by side", figures=figures)] if figures else []),
        Section("Variability between and within speakers", [_VARIABILITY], tables=variability[0 if by_class else 1 :]),
        Section("The measurements", tables=measurements),
    ]
