"""Runs shards, here or through a Kaldi queue script. Knows nothing of speech."""
