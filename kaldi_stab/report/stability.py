"""The evidence on the page of `stability`."""

from collections.abc import Mapping
from dataclasses import astuple, fields

from kaldi_stab.report.page import Section
from kaldi_stab.report.stability_explorer import explorer
from kaldi_stab.report.stability_figures import paper_figures
from kaldi_stab.report.stability_tables import StabilityTables
from kaldi_stab.report.tables import Table
from kaldi_stab.stability.estimators import EstimatorCheck
from kaldi_stab.stability.measure import Surfaces
from kaldi_stab.stability.variability import SATURATION_SHARE, SATURATION_SPEAKERS

OVERLAP_IN_WORDS = (
    "A phone's model is trained on several sets of different speakers, and model overlap (the Bhattacharyya bound, or "
    "bound in the tables) compares each pair of those models. It is 0.5 when they agree, and lower the more they "
    "depend on who was recorded. A token is one occurrence of the phone."
)
_PAPER = "Badenhorst and Davel's “Data requirements for speaker independent acoustic models”"
_VARIABILITY = (
    "Two models disagree because their speakers differ (inter_speaker) and because one speaker's tokens differ "
    "(intra_speaker). With S speakers and n tokens from each, the distance −ln(2 × overlap) is close to "
    "inter_speaker / S + intra_speaker / (S n). Saturation is the number of tokens from each of "
    f"{SATURATION_SPEAKERS} speakers that gives {SATURATION_SHARE:.0%} of the overlap that endless tokens would. "
    "The figures of this section are for one diagonal Gaussian."
)
_CLASSES = "The mean of each phone class. A level says which third of the classes' range it falls in."
_PHONES = (
    "Each phone, least stable first. The bound is the overlap forecast for the whole corpus, with its 90% interval "
    "from low to high, and limited_by names the larger cause of what it lacks."
)


def stability_sections(
    groups: Mapping[str, Surfaces], classes: Mapping[str, str], tables: StabilityTables, target: float | None
) -> list[Section]:
    """The first of `groups` is the whole corpus."""
    whole = next(iter(groups.values()))
    sections = [Section("Any phone or class", [OVERLAP_IN_WORDS], explorer(groups, classes, target))]
    if figures := paper_figures(whole, classes, target):
        text = f"These are the figures of {_PAPER}, drawn for this corpus. They do not follow the choices above."
        sections.append(Section("Phones side by side", [text], figures=figures))
    by_class = Table("classes", _CLASSES, tables.classes, 100)
    by_phone = Table("phones", _PHONES, tables.phones, 300)
    variability = [by_class, by_phone] if len(by_class) else [by_phone]
    designs = Table("stability", "The mean overlap of every design, and its standard deviation.", tables.designs, 0)
    return [
        *sections,
        Section("Variability between and within speakers", [_VARIABILITY], tables=variability),
        Section("The measurements", tables=[designs, _estimator_table(whole)]),
    ]


def _estimator_table(whole: Surfaces) -> Table:
    caption = (
        "The overlap of mixtures has to be sampled. Here two estimators are tried on pairs of this corpus's models: "
        f"equation 6 of {_PAPER} with 20,000 samples (paper), and the one that this command uses (pooled). "
        f"The samples are how many each needs for a standard deviation of {whole.grid.precision:g}."
    )
    header = [field.name for field in fields(EstimatorCheck)]
    return Table.from_rows("estimators", caption, header, map(astuple, whole.estimators))
