"""The grid, the forecast and similarity."""
