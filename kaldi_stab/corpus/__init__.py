"""Features joined to alignments, and passes over their shards."""
