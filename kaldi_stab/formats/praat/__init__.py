"""Praat's TextGrids."""
