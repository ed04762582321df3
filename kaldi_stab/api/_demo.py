"""The whole job on a simulated corpus."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from joblib import Parallel, delayed

from kaldi_stab import api
from kaldi_stab.api._paths import StrPath
from kaldi_stab.api._session import check_seed
from kaldi_stab.corpus.simulated import simulate_corpus
from kaldi_stab.jobs.progress import track
from kaldi_stab.jobs.runner import job_count
from kaldi_stab.output import output_folder
from kaldi_stab.report.page import fragment, linked_pages


class _Step(NamedTuple):
    question: str
    command: str
    options: dict[str, str]


# By folder, in the order in which a user meets them.
_STEPS = {
    "ali": _Step("When was each word said?", "align", {}),
    "plan": _Step("What will more speech buy?", "plan", {}),
    "audit": _Step("What is broken?", "audit", {}),
    "train_10pc": _Step("What should I train on?", "select", {"budget": "10%"}),
    "split": _Step("What should I test on?", "split", {"test": "10%"}),
    "stability": _Step("Which phones are least stable?", "stability", {}),
    "variation": _Step("What varies?", "variation", {}),
    "similarity": _Step("Which phones are alike?", "similarity", {}),
}


@dataclass(frozen=True)
class Demo:
    reports: list[Path]
    summary: list[str]


def demo(out: StrPath, *, seed: int = 0, nj: int | None = None) -> Demo:
    """Simulate a corpus in `out`/corpus, and run each analysis on it, into a folder of `out`."""
    check_seed(seed)
    out, nj = Path(out), job_count(nj)
    corpus = out / "corpus"
    with output_folder("demo", out, ()) as stage:
        with output_folder("demo", corpus, ()) as corpus_stage:
            simulate_corpus(corpus_stage, corpus, seed, for_demo=True)
        # A first run is mostly numba compiling, which only processes can share out.
        calls = (delayed(_run_step)(step, corpus, out / folder, seed) for folder, step in _STEPS.items())
        sentences = track(Parallel(min(nj, len(_STEPS)), return_as="generator")(calls), "Demo", len(_STEPS))
        answers = {folder: (_STEPS[folder].question, said) for folder, said in zip(_STEPS, sentences, strict=True)}
        (stage / "report.html").write_text(fragment("demo.html", answers=answers), encoding="utf-8")
    summary = [
        f"These results are for a simulated corpus, not real speech: {corpus / 'data/train'}.",
        *(f"{question} {answer}" for question, answer in answers.values()),
        f"Open {out / 'report.html'} for the reports.",
    ]
    return Demo([out / name / "report.html" for name in _STEPS], summary)


def _run_step(step: _Step, corpus: Path, out: Path, seed: int) -> str:
    """The first sentence of its summary. Analyses get the corpus's true alignment, so that none waits for align."""
    inputs = {"lexicon": corpus / "lexicon.txt"} | ({} if step.command == "align" else {"ali": corpus / "train.ctm"})
    links = {"demo": "../report.html"} | {other.command: f"../{folder}/report.html" for folder, other in _STEPS.items()}
    with linked_pages(links):
        result = getattr(api, step.command)(corpus / "data/train", out=out, seed=seed, nj=1, **inputs, **step.options)
    return result.summary[0]
