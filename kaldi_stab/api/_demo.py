"""The whole job on a simulated corpus."""

from dataclasses import dataclass
from pathlib import Path

from joblib import Parallel, delayed

from kaldi_stab import api
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import check_seed
from kaldi_stab.corpus.simulated import simulate_corpus
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import job_count
from kaldi_stab.output import output_folder
from kaldi_stab.report.page import fragment

# Each folder's question, command and options.
_STEPS: dict[str, tuple[str, str, dict[str, str]]] = {
    "stability": ("Is there enough data?", "stability", {}),
    "train_10pc": ("What to train on?", "select", {"budget": "10%"}),
    "plan": ("How much should be recorded?", "plan", {}),
    "split": ("What to test on?", "split", {"test": "10%"}),
    "variation": ("What varies?", "variation", {}),
    "similarity": ("Which phones are alike?", "similarity", {}),
}


@dataclass(frozen=True)
class Demo:
    reports: list[Path]
    summary: list[str]


def demo(out: StrPath, *, seed: int = 0, nj: int | None = None) -> Demo:
    """Simulate a corpus in `out`/corpus, and run each analysis on it, into a folder of `out`."""
    check_seed(seed)
    out, nj = Path(out), job_count(nj)
    data, ali = out / "corpus/data/train", out / "corpus/train.ctm"
    with output_folder("demo", out / "corpus", ()) as stage:
        simulate_corpus(stage, out / "corpus", seed)
    # A first run is mostly numba compiling, which only processes can share out.
    calls = (
        delayed(_first_sentence)(command, data, ali, out / folder, seed=seed, nj=1, **options)
        for folder, (_, command, options) in _STEPS.items()
    )
    sentences = track(Parallel(min(nj, len(_STEPS)), return_as="generator")(calls), "Demo", len(_STEPS))
    answers = {folder: (_STEPS[folder][0], sentence) for folder, sentence in zip(_STEPS, sentences, strict=True)}
    with output_folder("demo", out, ()) as stage:
        (stage / "report.html").write_text(fragment("demo.html", answers=answers), encoding="utf-8")
    summary = [
        f"These results are for a simulated corpus, not real speech: {data}.",
        *(f"{question} {answer}" for question, answer in answers.values()),
        f"Open {out / 'report.html'} for the reports.",
    ]
    return Demo([out / name / "report.html" for name in _STEPS], summary)


def _first_sentence(command: str, *arguments: Path, **options: object) -> str:
    return getattr(api, command)(*arguments, **options).summary[0]
