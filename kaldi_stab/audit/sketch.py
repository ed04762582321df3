"""What one quick look at an utterance keeps: how lively it is, and a few patches by which a copy is recognised.

Both use only differences between frames, so a change of gain or microphone moves neither.
"""

import numpy as np

from kaldi_stab.compiled import compiled

BOX_SECONDS = 0.04  # frames are averaged over boxes of this length
SLOW_DIRECTIONS = 6
PATCHES = 3
PATCH_STEPS = 12  # of two boxes each, so about a second
_LIVELY_DIRECTIONS = 3
_LIVELY_BOXES = 25
_BOXES_BETWEEN_ANCHORS = 6


@compiled(fastmath=True)
def sketch(points: np.ndarray, box: int) -> tuple[float, np.ndarray, np.ndarray]:
    """`points` is (T, directions), the slowest first, and `box` is in frames.

    Returns the liveliness, the frames (PATCHES,) of the sharpest changes, and the patch around each of them, as
    (PATCHES, PATCH_STEPS × SLOW_DIRECTIONS).
    """
    running = np.zeros((len(points) + 1, SLOW_DIRECTIONS), np.float32)
    for t in range(len(points)):
        for d in range(min(SLOW_DIRECTIONS, points.shape[1])):
            running[t + 1, d] = running[t, d] + (points[t, d] - points[0, d])
    anchors = _sharpest_changes(running, 2 * box, _BOXES_BETWEEN_ANCHORS * box)
    patches = np.zeros((PATCHES, PATCH_STEPS, SLOW_DIRECTIONS), np.float32)
    for p in range(PATCHES):
        _fill_patch(running, anchors[p], 2 * box, patches[p])
    return _liveliness(running, box), anchors, patches.reshape(PATCHES, -1)


@compiled(fastmath=True)
def _liveliness(running: np.ndarray, box: int) -> float:
    """How much more a box differs from one 160 ms later than from the next, in the second where that is greatest.

    Speech changes from syllable to syllable. Steady noise differs as much at either lag, and so gives about 0.
    """
    count = (len(running) - 1) // box - 4
    if count < 1:
        return np.nan
    total = np.zeros(count + 1)
    for i in range(count):
        total[i + 1] = total[i]
        for d in range(_LIVELY_DIRECTIONS):
            here = running[(i + 1) * box, d] - running[i * box, d]
            near = running[(i + 2) * box, d] - running[(i + 1) * box, d]
            far = running[(i + 5) * box, d] - running[(i + 4) * box, d]
            total[i + 1] += (far - here) ** 2 - (near - here) ** 2
    width, most = min(count, _LIVELY_BOXES), -1e30
    for i in range(count - width + 1):
        most = max(most, total[i + width] - total[i])
    return most / (width * box * box)


@compiled(fastmath=True)
def _sharpest_changes(running: np.ndarray, width: int, apart: int) -> np.ndarray:
    change = np.zeros(len(running), np.float32)
    for t in range(width, len(running) - width):
        for d in range(SLOW_DIRECTIONS):
            change[t] += (running[t + width, d] - 2 * running[t, d] + running[t - width, d]) ** 2
    anchors = np.zeros(PATCHES, np.int32)
    for p in range(PATCHES):
        anchors[p] = change.argmax()
        change[max(0, anchors[p] - apart) : anchors[p] + apart] = 0
    return anchors


@compiled(fastmath=True)
def _fill_patch(running: np.ndarray, anchor: int, width: int, patch: np.ndarray) -> None:
    """Means over steps of `width` frames, less their own mean. Past an end, the step at that end is repeated."""
    frames = len(running) - 1
    width = min(width, frames)
    for d in range(SLOW_DIRECTIONS):
        total = 0.0
        for step in range(PATCH_STEPS):
            first = min(max(anchor + (step - PATCH_STEPS // 2) * width, 0), frames - width)
            patch[step, d] = (running[first + width, d] - running[first, d]) / width
            total += patch[step, d]
        for step in range(PATCH_STEPS):
            patch[step, d] -= total / PATCH_STEPS
