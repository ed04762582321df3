"""HTK's parameter files, script lists, MLFs and label files."""
