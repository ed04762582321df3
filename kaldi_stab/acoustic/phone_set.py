"""The phones that the recogniser models: one pause, one noise, and the phones of speech."""

import re
from collections.abc import Sequence

import numpy as np

PAUSE = 0
NOISE = 1  # speech that the transcript does not spell out, such as an unknown word
FIRST_SPEECH_PHONE = 2
_PAUSE_NAME = "SIL"
_NOISE_NAME = "SPN"
_SPOKEN_NOISE = re.compile(r"spn|oov|unk|lau|spoken.noise", re.IGNORECASE)


def model_phones(phones: Sequence[str], is_speech: np.ndarray) -> tuple[tuple[str, ...], np.ndarray]:
    """The model's phones, and (phones,) the number among them of each of these."""
    speech = [phone for phone, spoken in zip(phones, is_speech, strict=True) if spoken]
    is_noise = np.array([bool(_SPOKEN_NOISE.search(phone)) for phone in phones], bool)
    numbers = np.where(is_noise, NOISE, PAUSE).astype(np.int16)
    numbers[is_speech] = FIRST_SPEECH_PHONE + np.arange(len(speech))
    return (_PAUSE_NAME, _NOISE_NAME, *speech), numbers
