"""Supervectors, principal components, clusters and speaker tables."""
