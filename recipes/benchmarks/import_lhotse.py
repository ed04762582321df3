"""A corpus from lhotse, through kaldi-stab and back, by lhotse's own `kaldi export` and `kaldi import`.

Usage: python import_lhotse.py AN4, where AN4 is a checkout of cmusphinx/an4.
Run it with a Python that has lhotse, and with kaldi-stab on PATH.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from lhotse import Recording, RecordingSet, SupervisionSegment, SupervisionSet, load_manifest

LHOTSE = Path(sys.executable).with_name("lhotse")


def an4_manifests(an4: Path) -> tuple[RecordingSet, SupervisionSet]:
    """AN4's ids do not sort as their speakers do, which lhotse allows and Kaldi does not."""
    names = (an4 / "etc/an4_test.fileids").read_text().split()
    lines = (an4 / "etc/an4_test.transcription").read_text().splitlines()
    recordings = [Recording.from_file(an4.absolute() / f"wav/{name}.wav") for name in names]
    supervisions = []
    for recording, line in zip(recordings, lines, strict=True):
        text = re.sub(r"</?s>|\(.*\)", "", line).strip()
        speaker = recording.id.split("-")[1]
        duration = round(recording.duration - 0.05, 4)
        supervisions.append(SupervisionSegment(recording.id, recording.id, 0.05, duration, text=text, speaker=speaker))
    return RecordingSet.from_recordings(recordings), SupervisionSet.from_segments(supervisions)


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True)


def described(supervision: SupervisionSegment) -> tuple[object, ...]:
    times = round(supervision.start, 4), round(supervision.duration, 4)
    return supervision.recording_id, *times, supervision.text, supervision.speaker


def main(an4: Path, work: Path) -> None:
    recordings, supervisions = an4_manifests(an4)
    recordings.to_file(work / "recordings.jsonl.gz")
    supervisions.to_file(work / "supervisions.jsonl.gz")
    run(LHOTSE, "kaldi", "export", work / "recordings.jsonl.gz", work / "supervisions.jsonl.gz", work / "data")
    run("kaldi-stab", "import-audio", work / "data", work / "imported")
    for name in ("data", "imported"):
        part, back = work / f"{name}_part", work / f"{name}_back"
        run("kaldi-stab", "select", "--method", "random", "--budget", "25%", work / name, part)
        run(LHOTSE, "kaldi", "import", part, 16000, back)
        chosen = (part / "utt_list").read_text().split()
        returned = {each.id: described(each) for each in load_manifest(back / "supervisions.jsonl.gz")}
        if not chosen or returned != {utt: described(supervisions[utt]) for utt in chosen}:
            sys.exit(f"The supervisions from {name} differ.")
        for recording in load_manifest(back / "recordings.jsonl.gz"):
            if (recording.load_audio() != recordings[recording.id].load_audio()).any():
                sys.exit(f"The audio of {recording.id} differs.")
        print(f"From {name}: {len(chosen)} of {len(supervisions)} supervisions came back unchanged, with their audio.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
