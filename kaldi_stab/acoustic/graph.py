"""Graphs of phones, and their expansion into the HMM states that the search follows."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kaldi_stab.acoustic.phone_set import PAUSE
from kaldi_stab.acoustic.tying import FIRST, LAST, MIDDLE, Tying
from kaldi_stab.ragged import offsets_of


@dataclass(frozen=True)
class PhoneGraph:
    """The phone sequences that some utterances may have. A node is one phone."""

    phone: np.ndarray  # (nodes,)
    source: np.ndarray  # (arcs,) node
    target: np.ndarray  # (arcs,) node
    weight: np.ndarray  # (arcs,) at most 0, on the scale of acoustic log-likelihoods
    starts: np.ndarray  # (utterances,) a pause that is taken to have just ended, and takes no frame
    ends: np.ndarray  # the nodes that a path may end with


class StateGraph(NamedTuple):
    """A state's arcs are in falling order of weight."""

    pdf: np.ndarray  # (states,) int32
    node: np.ndarray  # (states,) in the phone graph
    phone: np.ndarray  # (states,) int16
    is_final: np.ndarray  # (states,) bool
    arc_offsets: np.ndarray  # (states + 1,)
    arc_target: np.ndarray  # (arcs,) int32
    arc_weight: np.ndarray  # (arcs,) float32
    starts: np.ndarray  # (utterances,) state


def expand(graph: PhoneGraph, tying: Tying, *, open_ended: bool = False) -> StateGraph:
    """A node gets one middle state, and a first and a last state for each pdf that its neighbours call for.

    An open-ended path may stop after any phone.
    """
    phone, context, pdfs = graph.phone, tying.context, tying.pdfs
    # An end is left as if for a pause.
    left_nodes = np.concatenate([graph.source, graph.ends])
    next_phones = np.concatenate([phone[graph.target], np.full(len(graph.ends), PAUSE)])
    first_pdfs = tying.pdf[phone[graph.target], FIRST, context[phone[graph.source]]]
    last_pdfs = tying.pdf[phone[left_nodes], LAST, context[next_phones]]
    first_keys, entered = np.unique(graph.target * pdfs + first_pdfs, return_inverse=True)
    last_keys, left = np.unique(left_nodes * pdfs + last_pdfs, return_inverse=True)
    first_node, first_pdf = np.divmod(first_keys, pdfs)
    last_node, last_pdf = np.divmod(last_keys, pdfs)

    # States are numbered in three blocks: first states, middle states, last states.
    middles, lasts = len(first_keys), len(first_keys) + len(phone)
    node = np.concatenate([first_node, np.arange(len(phone)), last_node])
    pdf = np.concatenate([first_pdf, tying.pdf[phone, MIDDLE, 0], last_pdf])
    is_final = np.zeros(len(node), bool)
    is_final[slice(lasts, None) if open_ended else lasts + left[len(graph.source) :]] = True

    left = left[: len(graph.source)]
    order = np.lexsort((-graph.weight, left))
    arc_counts = [
        np.ones(len(first_keys), np.int64),
        np.bincount(last_node, minlength=len(phone)),
        np.bincount(left, minlength=len(last_keys)),
    ]
    arc_target = np.concatenate([middles + first_node, lasts + np.arange(len(last_keys)), entered[order]])
    arc_weight = np.concatenate([np.zeros(len(first_keys) + len(last_keys)), graph.weight[order]])
    return StateGraph(
        pdf.astype(np.int32),
        node,
        phone[node].astype(np.int16),
        is_final,
        offsets_of(np.concatenate(arc_counts)),
        arc_target.astype(np.int32),
        arc_weight.astype(np.float32),
        lasts + np.searchsorted(last_node, graph.starts),
    )
