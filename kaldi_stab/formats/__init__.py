"""One module a file format. No statistics."""
