"""The designs that a pilot's forecasts recommend."""

import math
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.errors import InputError
from kaldi_stab.jobs.runner import Runner
from kaldi_stab.planning.designs import Costs, DesignSize, best_for, cheapest
from kaldi_stab.planning.error_curve import ErrorCurve, fit_error_curve
from kaldi_stab.planning.material import Material, survey_material
from kaldi_stab.planning.trials import Trial, run_trials
from kaldi_stab.stability.pilot import Pilot
from kaldi_stab.stability.variability import Variability, overall

MULTIPLES = (2, 5, 10)  # of the pilot's cost
DEFAULT_MULTIPLE = 5
CHECKED_GROWTH = 10  # times the pilot's speech, up to which forecasts were checked against Kaldi
MOST_GROWTH = 100  # a target that needs more lies beyond what a pilot can tell
_FLAT_EXPONENT = 0.02


@dataclass(frozen=True)
class Goal:
    """The first of these that is given decides the design."""

    money: float | None = None
    gain: float | None = None
    bound: float | None = None


@dataclass(frozen=True)
class PilotStudy:
    pilot: Pilot  # the variability of all its phones
    minutes: np.ndarray  # (speakers,) from each
    material: Material
    trials: list[Trial]
    curve: ErrorCurve | None  # None if the pilot is too small to train and test on

    @property
    def flat(self) -> bool:
        """Whether more of the pilot's own speech failed to lower the error."""
        return self.curve is not None and self.curve.exponent < _FLAT_EXPONENT

    @property
    def reliable(self) -> bool:
        narrow = self.material.few_words or self.material.few_sentences
        return self.pilot.reliable and self.curve is not None and not narrow and not self.flat


@dataclass(frozen=True)
class Advice:
    study: PilotStudy
    units: list[Variability]  # those that the user asked for, at their rates in any prompts
    costs: Costs
    goal: Goal

    @cached_property
    def overall(self) -> Variability | None:
        return overall(self.units) if self.units else None

    @property
    def pilot_cost(self) -> float:
        return float(self.costs.of(len(self.study.minutes), self.study.minutes.mean()))

    @cached_property
    def by_multiple(self) -> dict[int, DesignSize]:
        """The best design for each multiple of the pilot's cost."""
        designs = {multiple: self.best_for(multiple * self.pilot_cost) for multiple in MULTIPLES}
        return {multiple: design for multiple, design in designs.items() if design}

    @cached_property
    def design(self) -> DesignSize | None:
        """None if the goal is out of reach, or the pilot gives no forecast of it."""
        goal, curve = self.goal, self.study.curve
        if goal.money is not None:
            return self.best_for(goal.money)
        if goal.gain is not None:
            design = cheapest(partial(curve.minutes_needed, gain=goal.gain), self.costs) if curve else None
            return design if design and self.growth(design) <= MOST_GROWTH else None
        if goal.bound is not None and self.overall:
            return cheapest(partial(self.overall.by_minutes.amount_needed, bound=goal.bound), self.costs)
        return self.by_multiple.get(DEFAULT_MULTIPLE) if goal.bound is None else None

    def best_for(self, money: float) -> DesignSize | None:
        return best_for(self.study.curve.gain, self.costs, money) if self.study.curve else None

    def growth(self, design: DesignSize) -> float:
        """The design's speech as a multiple of the pilot's."""
        return design.speakers * design.minutes / float(self.study.minutes.sum())


def study_errors(corpus: Corpus, pilot: Pilot, runner: Runner, seed: int) -> PilotStudy:
    minutes = np.bincount(corpus.speaker_of, corpus.seconds) / 60
    material = survey_material(corpus)
    trials = run_trials(corpus, material.sentence_of, runner, seed)
    overlap = pilot.overall.by_minutes if pilot.units else None
    curve = fit_error_curve(trials, minutes, overlap) if trials else None
    return PilotStudy(pilot, minutes, material, trials, curve)


def parse_gain(written: str | float) -> float:
    """20% or 0.2."""
    text = str(written).strip()
    try:
        gain = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        gain = math.nan
    if not 0 < gain < 1:
        raise InputError(
            f"--target-gain is {text[:40]!r}. Give a fall in error between 0% and 100%, such as 20% or 0.2."
        )
    return gain
