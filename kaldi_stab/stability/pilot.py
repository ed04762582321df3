"""What a corpus tells about corpora like it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.sample import TokenCounts, UnitSample, sample_tokens, token_quota
from kaldi_stab.gaussians.bound import to_distance
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.jobs.store import Arrays
from kaldi_stab.stability.components import estimate_components
from kaldi_stab.stability.variability import JACKKNIFE_GROUPS, Variability, from_estimates, overall

RELIABLE_SPEAKERS = 10
_RELIABLE_FACTOR = 3.0


@dataclass(frozen=True)
class Pilot:
    counts: TokenCounts
    minutes: float  # of audio in all
    estimates: dict[str, np.ndarray]  # by unit, from stability.components

    @cached_property
    def units(self) -> list[Variability]:
        """Those that occur, or none if the corpus is too small for any estimate."""
        totals = zip(self.counts.units.names, self.counts.tokens.sum(0).tolist(), strict=True)
        return from_estimates(self.estimates, {name: count / self.minutes for name, count in totals if count})

    @property
    def speakers(self) -> int:
        return len(self.counts.speakers)

    @cached_property
    def overall(self) -> Variability:
        return overall(self.units)

    def size(self, name: str | None = None) -> tuple[float, float]:
        """Speakers, and minutes from each, of an even corpus as stable as this one, for one unit or for all."""
        counts = self.counts.tokens
        tokens = (counts.sum(1) if name is None else counts[:, self.counts.units.names.index(name)]).astype(float)
        speakers = tokens.sum() ** 2 / (tokens @ tokens)
        return speakers, self.minutes / speakers

    @property
    def uncertainty(self) -> float:
        """The factor from one end of the 90% interval for the corpus's distance to the other."""
        band = self.overall.by_minutes.band(*self.size())
        return float(to_distance(band.low) / to_distance(band.high))

    @property
    def reliable(self) -> bool:
        return bool(self.units) and self.speakers >= RELIABLE_SPEAKERS and self.uncertainty <= _RELIABLE_FACTOR


def jackknife_groups(counts: TokenCounts) -> int:
    return min(JACKKNIFE_GROUPS, len(counts.speakers))


def study_pilot(corpus: Corpus, counts: TokenCounts, runner: Runner, seed: int) -> Pilot:
    estimates = {}
    for samples in sample_tokens(corpus, counts, token_quota(counts), runner, seed):
        tasks = [(sample, jackknife_groups(counts), seed) for sample in samples]
        for sample, result in zip(samples, runner.map("Estimating variability", _estimate, tasks), strict=True):
            estimates[sample.name] = result["estimates"]
    return Pilot(counts, float(corpus.seconds.sum()) / 60, estimates)


def _estimate(task: tuple[UnitSample, int, int]) -> Arrays:
    return {"estimates": estimate_components(*task)}
