"""Kaldi's archives, tables, data directories and alignment directories."""
