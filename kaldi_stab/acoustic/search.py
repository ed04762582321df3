"""Viterbi beam search. It aligns or decodes, according to the graph that it is given."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kaldi_stab.acoustic.graph import StateGraph
from kaldi_stab.acoustic.model import AcousticModel
from kaldi_stab.acoustic.scoring import IMPOSSIBLE, WIDTH, Scorer, fill_statistics, score_pdf
from kaldi_stab.acoustic.speech import Speech, join_tokens
from kaldi_stab.compiled import compiled
from kaldi_stab.corpus.tokens import MOST_FRAMES, STATES, Tokens
from kaldi_stab.ragged import offsets_of, ranges

_TRACE_ROWS = 1 << 16
_LONG_FRAMES = 6000  # over more, a narrow beam can lose the way for a while and still reach the end
_STATE, _ENTERED, _PREVIOUS = range(3)  # the columns of the trace, which has a row for each visit to a state


@dataclass(frozen=True)
class Beam:
    widths: tuple[float, ...]  # in log-likelihood; a wider one is tried when no path reaches the end
    most_active: int  # the beam narrows while more states than this are within it


@dataclass(frozen=True)
class Paths:
    tokens: Tokens  # none for an utterance with no path
    node: np.ndarray  # (tokens,) in the phone graph

    def with_others(self, utterances: np.ndarray, others: Self) -> Self:
        """With other paths for these utterances."""
        source = np.arange(len(self.tokens.counts))
        source[utterances] = len(source) + np.arange(len(utterances))
        both = join_tokens([self.tokens, others.tokens])
        node = np.concatenate([self.node, others.node])[ranges(both.offsets[source], both.counts[source])]
        return type(self)(both.take(source), node)


def best_paths(model: AcousticModel, graph: StateGraph, speech: Speech, beam: Beam) -> Paths:
    """A graph with one start serves every utterance."""
    starts = np.broadcast_to(graph.starts, len(speech.rows)).copy()
    widths = np.array(beam.widths, np.float32)
    states, entered, visits = _search_all(
        model.scorer, graph, speech.frames, speech.offsets, starts, widths, beam.most_active
    )
    left = np.roll(entered, -1)
    left[offsets_of(visits)[1:][visits > 0] - 1] = speech.lengths[visits > 0]
    state_frames = np.minimum(left - entered, MOST_FRAMES).astype(np.uint16).reshape(-1, STATES)
    first_states = states[::STATES]
    tokens = Tokens(offsets_of(visits // STATES), graph.phone[first_states], entered[::STATES].copy(), state_frames)
    return Paths(tokens, graph.node[first_states])


@compiled(fastmath=True)
def _search_all(
    scorer: Scorer,
    graph: StateGraph,
    frames: np.ndarray,
    offsets: np.ndarray,
    starts: np.ndarray,
    widths: np.ndarray,
    most_active: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The states that the best paths visit, the frame at which each is entered, and each utterance's visits."""
    states, entered = np.empty(len(frames), np.int32), np.empty(len(frames), np.int32)
    visits, done = np.zeros(len(starts), np.int64), 0
    slot = np.zeros(len(graph.pdf), np.int32)
    for utterance in range(len(starts)):
        own = frames[offsets[utterance] : offsets[utterance + 1]]
        for width in widths if len(own) < _LONG_FRAMES else widths[-1:]:
            trace, last = _search(scorer, graph, own, starts[utterance], width, most_active, slot)
            if last >= 0:
                break
        row = last
        while row >= 0:
            visits[utterance] += 1
            row = trace[row, _PREVIOUS]
        done += visits[utterance]
        for back in range(1, visits[utterance] + 1):
            states[done - back], entered[done - back] = trace[last, _STATE], trace[last, _ENTERED]
            last = trace[last, _PREVIOUS]
    return states[:done], entered[:done], visits


@compiled(fastmath=True)
def _search(
    scorer: Scorer,
    graph: StateGraph,
    frames: np.ndarray,
    start: int,
    width: np.float32,
    most_active: int,
    slot: np.ndarray,
) -> tuple[np.ndarray, int]:
    """The trace, and its row for the last visit of the best complete path, or -1.

    A hypothesis is a state, a score and a row of the trace. `slot` is scratch: the hypothesis that a state last had.
    """
    bounds, coefficients, log_stay, log_leave = scorer
    pdf_of, arc_offsets, arc_target, arc_weight = graph.pdf, graph.arc_offsets, graph.arc_target, graph.arc_weight
    size = len(pdf_of)
    state, score, row = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.int32)
    new_state, new_score, new_row = np.empty(size, np.int32), np.empty(size, np.float32), np.empty(size, np.int32)
    has_moved = np.empty(size, np.bool_)
    pdf_score, scored_at = np.empty(len(log_stay), np.float32), np.full(len(log_stay), -1, np.int32)
    statistics = np.zeros(WIDTH, np.float32)
    trace, rows = np.empty((_TRACE_ROWS, 3), np.int32), 0
    state[0], score[0], row[0] = start, 0, -1
    active, beam = 1, width

    for t in range(len(frames)):
        # Every hypothesis stays in its state, except the start, which takes no frame.
        count = active if t else 0
        for h in range(count):
            slot[state[h]] = h
            new_state[h], new_row[h], has_moved[h] = state[h], row[h], False
            new_score[h] = score[h] + log_stay[pdf_of[state[h]]]

        # Every hypothesis follows its arcs, and takes over a state where it does better.
        for h in range(active):
            leaving = score[h] + log_leave[pdf_of[state[h]]]
            for arc in range(arc_offsets[state[h]], arc_offsets[state[h] + 1]):
                arriving, target = leaving + arc_weight[arc], arc_target[arc]
                if arriving < -beam:
                    break
                other = slot[target]
                if other >= count or new_state[other] != target:
                    other, slot[target] = count, count
                    new_state[other], new_score[other] = target, IMPOSSIBLE
                    count += 1
                if arriving > new_score[other]:
                    new_score[other], new_row[other], has_moved[other] = arriving, row[h], True

        fill_statistics(frames, t, statistics)
        best = IMPOSSIBLE
        for h in range(count):
            pdf = pdf_of[new_state[h]]
            if scored_at[pdf] != t:
                scored_at[pdf] = t
                pdf_score[pdf] = score_pdf(bounds, coefficients, pdf, statistics)
            new_score[h] += pdf_score[pdf]
            best = max(best, new_score[h])

        # Those within the beam go on. Scores count from the best, so that they keep their precision.
        if rows + count > len(trace):
            trace, rows = _compact(trace, rows, new_row[:count])
        active = 0
        for h in range(count):
            if new_score[h] >= best - beam:
                state[active], score[active], row[active] = new_state[h], new_score[h] - best, new_row[h]
                if has_moved[h]:
                    trace[rows, _STATE], trace[rows, _ENTERED], trace[rows, _PREVIOUS] = new_state[h], t, new_row[h]
                    row[active] = rows
                    rows += 1
                active += 1
        beam = beam * np.float32(0.9) if active > most_active else min(width, beam * np.float32(1.1))

    last, best = -1, IMPOSSIBLE
    for h in range(active):
        if graph.is_final[state[h]] and score[h] > best:
            last, best = row[h], score[h]
    return trace, last


@compiled()
def _compact(trace: np.ndarray, rows: int, wanted: np.ndarray) -> tuple[np.ndarray, int]:
    """A new trace without the visits that no hypothesis passed through, so that a long recording needs little memory.

    The hypotheses' rows, `wanted`, are renumbered in place.
    """
    # Each array has a spare last place, which stands for row -1.
    is_alive, new_row = np.zeros(rows + 1, np.bool_), np.full(rows + 1, -1, np.int32)
    for row in wanted:
        is_alive[row] = True
    alive = 0
    for row in range(rows - 1, -1, -1):
        if is_alive[row]:
            is_alive[trace[row, _PREVIOUS]] = True
            alive += 1
    compacted, kept = np.empty((2 * alive + len(wanted) + _TRACE_ROWS, 3), np.int32), 0
    for row in range(rows):
        if is_alive[row]:
            new_row[row] = kept
            compacted[kept, _STATE], compacted[kept, _ENTERED] = trace[row, _STATE], trace[row, _ENTERED]
            compacted[kept, _PREVIOUS] = new_row[trace[row, _PREVIOUS]]
            kept += 1
    for h in range(len(wanted)):
        wanted[h] = new_row[wanted[h]]
    return compacted, kept
