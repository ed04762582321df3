"""model.npz: a recogniser and its lexicon, as plain arrays."""

import math
import zipfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from kaldi_stab.acoustic.front_end import DIM, FrontEnd
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.training import Recogniser
from kaldi_stab.acoustic.tying import Tying
from kaldi_stab.corpus.corpus import Corpus
from kaldi_stab.corpus.tokens import STATES
from kaldi_stab.errors import InputError
from kaldi_stab.formats.lexicon import Lexicon, Pronunciation
from kaldi_stab.gaussians.mixture import Mixture

MODEL_FILE = "model.npz"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class StoredModel:
    path: Path
    recogniser: Recogniser
    lexicon: Lexicon | None  # None for a model of letters
    first_column: np.ndarray  # of the features that it aligned, as Features gives it

    def check_features(self, corpus: Corpus) -> None:
        front_end, dim, shift = self.recogniser.front_end, corpus.features.stored_dim, corpus.data.frame_shift
        if dim != front_end.stored_dim or not math.isclose(shift, front_end.stored_shift, rel_tol=0.02):
            raise InputError(
                f"{self.path} was trained on {front_end.stored_dim} features every {front_end.stored_shift:g} s, but "
                f"{corpus.data.path} has {dim} every {shift:g} s. Make both with one configuration, or drop --model."
            )
        corpus.features.check_same_energy(self.first_column, self.path)


def save_model(
    folder: Path, corpus: Corpus, recogniser: Recogniser, lexicon: Lexicon | None, number_of: Mapping[str, int]
) -> None:
    """The lexicon is kept in the model's phones, without the pronunciations that need others."""
    front_end, model = recogniser.front_end, recogniser.model
    name_of = {label: recogniser.phones[number] for label, number in number_of.items()}
    entries = (
        " ".join([word, repr(probability), *map(name_of.__getitem__, phones)])
        for word, pronunciations in (lexicon or {}).items()
        for phones, probability in pronunciations
        if name_of.keys() >= set(phones)
    )
    np.savez(
        folder / MODEL_FILE,
        format_version=FORMAT_VERSION,
        phones=_packed(recogniser.phones),
        lexicon=_packed(entries),
        stored_dim=front_end.stored_dim,
        stored_shift=front_end.stored_shift,
        first_column=corpus.features.first_column,
        projection=front_end.projection,
        transform=front_end.transform,
        context=model.tying.context,
        pdf=model.tying.pdf,
        bounds=model.bounds,
        weights=model.gaussians.weights,
        means=model.gaussians.means,
        variances=model.gaussians.covariances,
        self_loop=model.self_loop,
    )


def load_model(folder: Path) -> StoredModel:
    path = folder / MODEL_FILE if folder.is_dir() else folder
    if not path.is_file():
        raise InputError(f"--model: {path} does not exist. Give a folder that kaldi-stab align wrote.")
    try:
        with path.open("rb") as stream:
            arrays = dict(np.load(stream, allow_pickle=False))
        version = int(arrays["format_version"])
        if version <= FORMAT_VERSION:
            return StoredModel(path, _recogniser(arrays), _lexicon(arrays), arrays["first_column"])
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError, TypeError, IndexError):
        raise InputError(
            f"{path} is damaged, or is not a model of kaldi-stab align. Align again to make one."
        ) from None
    raise InputError(f"{path} has format version {version}, which is newer than this kaldi_stab reads. Upgrade it.")


def _recogniser(arrays: dict[str, np.ndarray]) -> Recogniser:
    phones = tuple(_unpacked(arrays["phones"]))
    stored_dim, stored_shift = int(arrays["stored_dim"]), float(arrays["stored_shift"])
    front_end = FrontEnd(stored_dim, stored_shift, arrays["projection"], arrays["transform"])
    gaussians = Mixture(arrays["weights"], arrays["means"], arrays["variances"])
    tying = Tying(arrays["context"], arrays["pdf"])
    model = AcousticModel(tying, gaussians, arrays["bounds"], arrays["self_loop"])
    # The compiled loops do not check their indices.
    agreements = (
        front_end.transform.shape == (3 * front_end.projection.shape[1], DIM),
        len(front_end.projection) <= stored_dim,
        tying.pdf.shape == (len(phones), STATES, tying.context.max() + 1),
        len(tying.context) == len(phones),
        tying.pdf.min() >= 0 and tying.pdfs == len(model.self_loop) == len(model.bounds) - 1,
        model.bounds[0] == 0 and (np.diff(model.bounds) > 0).all(),
        gaussians.means.shape == gaussians.covariances.shape == (model.bounds[-1], DIM),
        gaussians.weights.shape == (model.bounds[-1],),
    )
    if not all(agreements):
        raise ValueError("the arrays do not agree")
    return Recogniser(phones, front_end, model)


def _lexicon(arrays: dict[str, np.ndarray]) -> Lexicon | None:
    lexicon: Lexicon = {}
    for word, probability, *phones in map(str.split, _unpacked(arrays["lexicon"])):
        lexicon.setdefault(word, []).append(Pronunciation(tuple(phones), float(probability)))
    return lexicon or None


def _packed(lines: Iterable[str]) -> np.ndarray:
    return np.frombuffer("".join(f"{line}\n" for line in lines).encode(), np.uint8)


def _unpacked(packed: np.ndarray) -> list[str]:
    return packed.tobytes().decode().split("\n")[:-1]
