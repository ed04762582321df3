"""MFCCs, CMVN, deltas and transforms."""
