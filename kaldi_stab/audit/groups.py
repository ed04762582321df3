"""Items that are joined in pairs, as groups."""

import numpy as np


def connected_groups(count: int, pairs: np.ndarray) -> np.ndarray:
    """(count,) a number from 0 for each item, shared by those that `pairs` (n, 2) join, directly or not."""
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    if not len(pairs):
        return np.arange(count)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    links = coo_array((np.ones(len(pairs), bool), pairs.T.astype(np.int32)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.int64)


def first_of_groups(group_of: np.ndarray, key: np.ndarray) -> np.ndarray:
    """(n,) for each item, the item of its group that has the least `key`, or the first of those."""
    order = np.lexsort((key, group_of))
    return order[np.searchsorted(group_of[order], group_of)]
