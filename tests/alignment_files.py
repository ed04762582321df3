"""Small alignment files for tests, and alignments as plain lists."""

import gzip
import struct

from kaldi_stab.formats.alignment_reader import read_alignment
from kaldi_stab.formats.kaldi.data_dir import read_data_dir


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def data_dir(folder, **tables):
    for name, text in tables.items():
        write(folder / name.replace("_scp", ".scp"), text)
    return folder


def rows(path, level="phones", data=None, **options):
    """Key, or key and track where a key repeats, to its (start, end, label) rows."""
    found = {}
    for batch in read_alignment(path, data=read_data_dir(data) if data else None, **options):
        own = batch.levels[level]
        for entry, key in enumerate(batch.keys):
            span = slice(*own.offsets[entry : entry + 2])
            name = key if batch.keys.count(key) == 1 else (key, batch.tracks[entry])
            found[name] = list(zip(own.start[span].tolist(), own.end[span].tolist(), own.labels_of(entry), strict=True))
    return found


def textgrid(tiers, end):
    """The short layout. A tier is a name and its (start, end, label) intervals or (time, label) points."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", 0, end, "<exists>", len(tiers)]
    for name, items in tiers:
        kind = "TextTier" if items and len(items[0]) == 2 else "IntervalTier"
        lines += [f'"{kind}"', f'"{name}"', 0, end, len(items)]
        for *times, label in items:
            lines += [*times, '"' + label.replace('"', '""') + '"']
    return "".join(f"{line}\n" for line in lines)


def int_ark(vectors):
    return b"".join(
        f"{key} \0B".encode() + b"".join(b"\4" + struct.pack("<i", value) for value in [len(ids), *ids])
        for key, ids in vectors.items()
    )


# Two states a phone. Phone p's state s has the self-loop 4p + 2s - 3, and the next id leaves it.
TEXT_MODEL = """<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones>
<State> 0 <PdfClass> 0 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 <PdfClass> 1 <Transition> 1 0.5 <Transition> 2 0.5 </State>
<State> 2 </State> </TopologyEntry> </Topology>
<Triples> 6
1 0 0 1 1 1 2 0 2 2 1 3 3 0 4 3 1 5
</Triples>
"""
# One state a phone. Phone p has the self-loop 2p - 1, and 2p leaves it.
CHAIN_MODEL = """<TransitionModel> <Topology> <TopologyEntry> <ForPhones> 1 2 3 </ForPhones>
<State> 0 <ForwardPdfClass> 0 <SelfLoopPdfClass> 1 <Transition> 0 0.5 <Transition> 1 0.5 </State>
<State> 1 </State> </TopologyEntry> </Topology>
<Tuples> 3
1 0 0 1 2 0 2 3 3 0 4 5
</Tuples>
"""


def kaldi_dir(folder, vectors, model=TEXT_MODEL):
    write(folder / "final.mdl", model)
    write(folder / "phones.txt", "<eps> 0\nsil 1\na 2\nb 3\n")
    write(folder / "ali.1.gz", gzip.compress(int_ark(vectors)))
    return folder


def htk_file(frames, code=9, period=100_000, order=">"):
    header = struct.pack(order + "iihH", len(frames), period, 4 * frames.shape[1], code)
    return header + frames.astype(order + "f4").tobytes()
