"""Outputs that appear whole, one run at a time, and replace only what the same command wrote before."""

from kaldi_stab.output.file import output_file
from kaldi_stab.output.folder import output_folder
from kaldi_stab.output.manifest import MANIFEST

__all__ = ["MANIFEST", "output_file", "output_folder"]
