"""What a corpus tells about corpora like it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import Census, UnitSample, sample_tokens, token_quota
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.variability import JACKKNIFE_GROUPS, Variability, from_estimates, overall

_RELIABLE_SPEAKERS = 10
_RELIABLE_SPREAD = 3.0  # from one end of the 90% interval for the distance to the other


@dataclass(frozen=True)
class Pilot:
    census: Census
    minutes: float  # of audio in all
    estimates: dict[str, np.ndarray]  # by unit, from stability.components

    @cached_property
    def units(self) -> list[Variability]:
        """Those that occur, or none if the corpus is too small for any estimate."""
        counts = zip(self.census.units.names, self.census.tokens.sum(0).tolist(), strict=True)
        return from_estimates(self.estimates, {name: count / self.minutes for name, count in counts if count})

    @property
    def speakers(self) -> int:
        return len(self.census.speakers)

    @cached_property
    def overall(self) -> Variability:
        return overall(self.units)

    def size(self, name: str | None = None) -> tuple[float, float]:
        """Speakers, and minutes from each, of an even corpus as stable as this one, for one unit or for all."""
        counts = self.census.tokens
        tokens = (counts.sum(1) if name is None else counts[:, self.census.units.names.index(name)]).astype(float)
        speakers = tokens.sum() ** 2 / (tokens @ tokens)
        return speakers, self.minutes / speakers

    def doubt(self) -> str | None:
        """Why the forecast should not be acted on, if it should not."""
        advice = f"A forecast needs {_RELIABLE_SPEAKERS} speakers or more, with several utterances each."
        if not self.units:
            return f"The corpus is too small to tell how much data is needed. {advice}"
        band = self.overall.at_minutes(*self.size())
        spread = to_distance(band.low) / to_distance(band.high)
        if self.speakers < _RELIABLE_SPEAKERS:
            return (
                f"The corpus is too small to tell: it has {self.speakers} speakers, so the figures are rough. {advice}"
            )
        if spread > _RELIABLE_SPREAD:
            return (
                f"The corpus is too small to tell: the data needed is uncertain by a factor of {spread:.2g}. "
                "More speakers would narrow that."
            )
        return None


def jackknife_groups(census: Census) -> int:
    return min(JACKKNIFE_GROUPS, len(census.speakers))


def study_pilot(corpus: Corpus, census: Census, runner: Runner, seed: int) -> Pilot:
    estimates = {}
    for samples in sample_tokens(corpus, census, token_quota(census), runner, seed):
        tasks = [(sample, jackknife_groups(census), seed) for sample in samples]
        for sample, result in zip(samples, runner.map("Estimating variability", _estimate, tasks), strict=True):
            estimates[sample.name] = result["estimates"]
    return Pilot(census, float(corpus.seconds.sum()) / 60, estimates)


def _estimate(task: tuple[UnitSample, int, int]) -> Arrays:
    return {"estimates": estimate_components(*task)}
