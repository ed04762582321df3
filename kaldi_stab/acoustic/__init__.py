"""The one recogniser: its front end, training, alignment, decoding and stored form."""
