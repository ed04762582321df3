"""import-audio beside Kaldi's programs, on the same recordings and the same number of cores.

Usage: python import_audio.py SOURCE [import-audio's options], with Kaldi's binaries on PATH, and for MP3 a sox that
reads it. Kaldi's side is the work of steps/make_mfcc.sh and steps/compute_cmvn_stats.sh without the scripts' overhead:
a compute-mfcc-feats for each core, with no dither, then compute-cmvn-stats. Each time is the best of three.
"""

import os
import re
import shlex
import sys
import tempfile
from pathlib import Path

from timing import measure

RUNS = 3
JOBS = len(os.sched_getaffinity(0))


def kaldi_script(data: Path, work: Path) -> str:
    # Kaldi's Common Voice recipe decodes with sox, which starts several times faster than ffmpeg.
    text = re.sub(
        r"ffmpeg .* -i (.*) -c:a .*", r"sox \1 -t wav -r 16k -b 16 -e signed - |", (data / "wav.scp").read_text()
    )
    lines = [f"cd {shlex.quote(str(work))}"]
    for job in range(JOBS):
        (work / f"wav.{job}.scp").write_text("".join(text.splitlines(keepends=True)[job::JOBS]))
        output = f"ark,scp:feats.{job}.ark,feats.{job}.scp"
        lines.append(f"compute-mfcc-feats --config=data/conf/mfcc.conf scp:wav.{job}.scp {output} &")
    lines += ["wait", "sort feats.*.scp > all.scp", '[ "$(wc -l < all.scp)" = "$(wc -l < data/feats.scp)" ]']
    lines.append("compute-cmvn-stats --spk2utt=ark:data/spk2utt scp:all.scp ark:cmvn.ark")
    return "\n".join(lines)


def main(arguments: list[str], work: Path) -> None:
    command = [sys.executable, "-m", "kaldi_stab", "import-audio", *arguments]
    ours = min(measure(*command, work / name) for name in ["data", *map(str, range(1, RUNS))])
    kaldi = min(measure("bash", "-ec", kaldi_script(work / "data", work)) for _ in range(RUNS))
    hours = sum(float(line.split()[1]) for line in (work / "data/utt2dur").read_text().splitlines()) / 3600
    print(f"{hours:.2f} h on {JOBS} cores: import-audio {ours.seconds:.2f} s and {ours.gigabytes:.2f} GB,", end=" ")
    print(f"Kaldi {kaldi.seconds:.2f} s, ratio {kaldi.seconds / ours.seconds:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))
