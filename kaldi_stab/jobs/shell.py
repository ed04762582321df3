"""Text as a word of a shell command."""

import os
import re

_PLAIN = re.compile(r"[\w./+@,][\w./+@,-]*")


def is_plain(text: str) -> bool:
    """Whether Kaldi's queue scripts pass it on unchanged. They paste it into bash, and replace JOB in it."""
    return bool(_PLAIN.fullmatch(text)) and "JOB" not in text


def escaped(text: str) -> str:
    """A bash word for any bytes, with no space, no JOB and nothing that a here-document would expand."""
    codes = (chr(byte) if re.fullmatch(r"[a-z0-9_./-]", chr(byte)) else f"\\x{byte:02x}" for byte in os.fsencode(text))
    return f"$'{''.join(codes)}'"
