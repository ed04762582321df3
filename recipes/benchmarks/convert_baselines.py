"""The plain scripts that `kaldi-stab convert` is timed against, as a user would write them on each library.

Usage: convert_baselines.py textgrid|praatio textgrid|ctm IN OUT
"""

import sys
from itertools import groupby
from pathlib import Path


def utterances(ctm):
    with ctm.open() as lines:
        for utt, rows in groupby(map(str.split, lines), key=lambda row: row[0]):
            yield utt, [(float(row[2]), round(float(row[2]) + float(row[3]), 3), row[4]) for row in rows]


def write_with_textgrid(path, rows):
    import textgrid

    tier = textgrid.IntervalTier("phones", 0, rows[-1][1])
    for row in rows:
        tier.add(*row)
    grid = textgrid.TextGrid(maxTime=rows[-1][1])
    grid.append(tier)
    grid.write(str(path))


def write_with_praatio(path, rows):
    from praatio import textgrid

    grid = textgrid.Textgrid()
    grid.addTier(textgrid.IntervalTier("phones", rows, 0, rows[-1][1]))
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)


def read_with_textgrid(path):
    import textgrid

    return [(row.minTime, row.maxTime, row.mark) for row in textgrid.TextGrid.fromFile(path).getFirst("phones")]


def read_with_praatio(path):
    from praatio import textgrid

    return textgrid.openTextgrid(str(path), includeEmptyIntervals=False).getTier("phones").entries


def main(library, to, source, out):
    if to == "textgrid":
        write = {"textgrid": write_with_textgrid, "praatio": write_with_praatio}[library]
        out.mkdir()
        for utt, rows in utterances(source):
            write(out / f"{utt}.TextGrid", rows)
        return
    read = {"textgrid": read_with_textgrid, "praatio": read_with_praatio}[library]
    with out.open("w") as ctm:
        for path in sorted(source.glob("*.TextGrid")):
            utt = path.stem
            ctm.writelines(f"{utt} 1 {start:.3f} {end - start:.3f} {text}\n" for start, end, text in read(path) if text)


if __name__ == "__main__":
    main(*sys.argv[1:3], *map(Path, sys.argv[3:5]))
