"""The built-in recogniser's phone error on a corpus's dev speakers, for each amount of training speech.

usage: recogniser.py CORPUS MINUTES...

CORPUS has data/{train,dev} and {train,dev}.ctm. The reference is the dev alignment's phones.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.phone_loop import PhoneLoop, phone_bigram
from kaldi_stab.acoustic.phone_set import model_phones
from kaldi_stab.acoustic.reading import model_tokens, read_components, sample_rows
from kaldi_stab.acoustic.training import train_recogniser
from kaldi_stab.corpus.load import load_corpus
from kaldi_stab.jobs.runner import Runner

TEST_SECONDS = 1200


def main() -> None:
    folder, runner = Path(sys.argv[1]), Runner()
    train, dev = (load_corpus(folder / "data" / part, folder / f"{part}.ctm") for part in ("train", "dev"))
    dev_phones, _ = model_phones(dev.phones, dev.is_speech)
    for minutes in map(float, sys.argv[2:]):
        recogniser = train_recogniser(train, sample_rows(train, 60 * minutes), runner)
        front_end, model = recogniser.front_end, recogniser.model
        test = front_end.apply(read_components(dev, sample_rows(dev, TEST_SECONDS), front_end, runner))
        numbers = np.array([recogniser.phones.index(phone) for phone in dev_phones], np.int16)
        test = test.with_tokens(replace(test.tokens, phone=numbers[test.tokens.phone]))
        bigram = phone_bigram(model_tokens(train, np.arange(len(train.utts))), model.phones)
        errors, phones = PhoneLoop(model, bigram).errors(test)
        size = f"{len(model.self_loop)} pdfs, {model.bounds[-1]} Gaussians"
        print(f"{folder.name}, {minutes:g} minutes: {errors.sum() / phones.sum():.1%} phone error, {size}", flush=True)


if __name__ == "__main__":
    main()
