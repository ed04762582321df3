"""How much speech a corpus needs, and which part of it to train on. The public functions are in `kaldi_stab.api`."""

from kaldi_stab.errors import InputError, JobError

__version__ = "0.3.0"
__all__ = ["InputError", "JobError", "__version__"]
