"""Audio that is enough like speech for the checks of sound: vowel-like syllables between pauses."""

import numpy as np
from scipy.signal import lfilter

RATE = 16000


def utterance(prompt, speaker, take):
    """The prompt fixes the vowels, their lengths and their levels. Each take has its own pitch and breath."""
    script, reading = np.random.default_rng(prompt), np.random.default_rng([speaker, take])
    parts = [np.zeros(RATE * 3 // 10)]
    for _ in range(10):
        count = int(RATE * script.uniform(0.12, 0.3))
        pitch = (100 + 40 * speaker) * reading.uniform(0.9, 1.1)
        sound = np.diff(np.arange(count + 1) * pitch // RATE) + 0.03 * reading.normal(size=count)
        for formant in script.uniform([300, 900, 2200], [800, 2000, 3200]) * (1 + 0.08 * speaker):
            sound = lfilter([1], [1, -1.92 * np.cos(2 * np.pi * formant / RATE), 0.9216], sound)
        parts.append(sound / sound.std() * np.hanning(count) * script.uniform(600, 3000))
    samples = np.concatenate([*parts, parts[0]])
    return samples + reading.normal(0, 10, len(samples))
