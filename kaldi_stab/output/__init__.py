"""Outputs that appear whole, one run at a time, and replace only what the same command wrote before."""

from kaldi_stab.output.file import output_file
from kaldi_stab.output.folder import output_folder
from kaldi_stab.output.manifest import MANIFEST, is_own_file

__all__ = ["MANIFEST", "is_own_file", "output_file", "output_folder"]
