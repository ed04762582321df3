"""Supervectors, clusters, matching and splits."""
