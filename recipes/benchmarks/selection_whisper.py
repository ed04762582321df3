"""The phone error of a CTC head that is trained on a subset, over the frozen encoder of openai/whisper-tiny.

usage: selection_whisper.py CORPUS UTT_LIST

It is a third yardstick for selection.py, and prints a line like theirs. CORPUS/audio.scp names a 16 kHz file for every
utterance of training and dev. The encoder's outputs are kept in CORPUS/whisper.pt. It needs torch, transformers,
soundfile and rapidfuzz, and not kaldi_stab.
"""

import json
import sys
from pathlib import Path

import numpy as np
import soundfile
import torch
from rapidfuzz.distance import Levenshtein
from torch import nn
from torch.nn.utils.rnn import pad_sequence

MODEL = "openai/whisper-tiny"
WINDOW_FRAMES, FRAME_SAMPLES = 1500, 320
STEPS, BATCH = 1200, 8


def read_rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text().splitlines()]


def encode(audio: dict[str, str]) -> dict[str, torch.Tensor]:
    """Utterances are packed into the encoder's windows of 30 s, which is several times as fast as padding each."""
    from transformers import WhisperFeatureExtractor, WhisperModel

    extractor, encoder = WhisperFeatureExtractor.from_pretrained(MODEL), WhisperModel.from_pretrained(MODEL).encoder
    frames = {utt: soundfile.info(path).frames // FRAME_SAMPLES for utt, path in audio.items()}
    windows: list[list[str]] = [[]]
    for utt in audio:
        if sum(frames[other] for other in windows[-1]) + frames[utt] > WINDOW_FRAMES:
            windows.append([])
        windows[-1].append(utt)
    encoded = {}
    for utts in windows:
        samples = np.concatenate([soundfile.read(audio[utt], frames[utt] * FRAME_SAMPLES)[0] for utt in utts])
        features = extractor(samples, sampling_rate=16000, return_tensors="pt").input_features
        with torch.no_grad(), torch.autocast("cpu"):
            output = encoder(features).last_hidden_state[0]
        lengths = [frames[utt] for utt in utts]
        encoded |= dict(zip(utts, output[: sum(lengths)].half().split(lengths), strict=True))
    return encoded


def train(inputs: list[torch.Tensor], targets: list[torch.Tensor], phones: int) -> nn.Module:
    width = inputs[0].shape[1]
    head = nn.Sequential(nn.Dropout(0.1), nn.Linear(width, 256), nn.ReLU(), nn.Linear(256, phones), nn.LogSoftmax(-1))
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=STEPS, pct_start=0.1)
    for batch in torch.randint(len(inputs), (STEPS, BATCH)).tolist():
        frames, labels = [inputs[i] for i in batch], [targets[i] for i in batch]
        lengths = list(map(len, frames))
        scores = pad_sequence(list(head(torch.cat(frames).float()).split(lengths)))
        loss = nn.functional.ctc_loss(scores, torch.cat(labels), lengths, list(map(len, labels)), zero_infinity=True)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return head.eval()


def main(corpus: Path, utt_list: Path) -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    if not (corpus / "whisper.pt").exists():
        torch.save(encode(dict(read_rows(corpus / "audio.scp"))), corpus / "whisper.pt")
    encoded, lexicon = torch.load(corpus / "whisper.pt", mmap=True), read_rows(corpus / "lexicon.txt")
    number = {phone: n for n, phone in enumerate(sorted({p for entry in lexicon for p in entry[1:]}), 1)}
    said = {word: [number[phone] for phone in phones] for word, *phones in reversed(lexicon)}
    training, test = (
        {utt: [p for word in words for p in said[word]] for utt, *words in read_rows(corpus / "data" / part / "text")}
        for part in ("train", "dev")
    )
    utts = [row[0] for row in read_rows(utt_list)]
    head = train([encoded[utt] for utt in utts], [torch.tensor(training[utt]) for utt in utts], len(number) + 1)
    errors = 0
    for utt, reference in test.items():
        best = head(encoded[utt].float()).argmax(dim=1).unique_consecutive()
        errors += Levenshtein.distance(best[best > 0].tolist(), reference)
    print(json.dumps({"phone_error": round(100 * errors / sum(map(len, test.values())), 2), "worth": None}))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))
