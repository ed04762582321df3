"""Audio, manifests and HTK corpora to data directories, and back."""
