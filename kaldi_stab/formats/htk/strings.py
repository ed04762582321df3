"""HTK's strings, which may be quoted and hold backslash escapes, and its patterns and masks."""

import re
from functools import cache

# Quotes count only when they enclose a whole word, so that an unescaped 'em is still read.
WORD = r""""(?:[^"\\]|\\.)*"(?:[ \t]|$)|'(?:[^'\\]|\\.)*'(?:[ \t]|$)|[^ \t]+"""
NUMBER = r"[-+]?[0-9](?:[0-9.eE+-]*[0-9])?"
_PATH_ESCAPE = re.compile(r"""\\(?:['"\\ ]|[23][0-7]{2}|040|011)""")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)", re.DOTALL)


def unquote(word: str) -> str:
    """Octal escapes are bytes, of UTF-8 or else of Latin-1."""
    word = word.rstrip(" \t")
    if len(word) > 1 and word[0] == word[-1] and word[0] in "\"'":
        word = word[1:-1]
    raw = _ESCAPE.sub(lambda match: bytes([int(match[1], 8)]) if len(match[1]) == 3 else match[1], word.encode())
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")


def unquote_path(word: str) -> str:
    """Backslashes in a path are Windows folders, unless they spell the bytes of a character or escape a quote."""
    # A backslash that escapes nothing shows that the path was written with no escapes, as in C:\data\201\a.lab.
    is_bare = "\\" in _PATH_ESCAPE.sub("", word)
    is_escaped = not is_bare and re.search(r"""[/']|\\["\\]|\\040|\\[23][0-7]{2}\\2[0-7]{2}""", word)
    return unquote(word).replace("\\", "/") if is_escaped else unquote(word.replace("\\", "/"))


def quote(text: str) -> str:
    """One word that HTK reads back as this text, and never as a number."""
    if text in ("", ".", "///") or re.fullmatch(NUMBER, text):
        return f'"{text}"'
    text = re.sub(r"""^['"]|\\""", r"\\\g<0>", text)
    return re.sub(r"[\x00-\x20\x7f]", lambda match: f"\\{ord(match[0]):03o}", text)


def match_mask(mask: str, name: str) -> str | None:
    """The characters under the mask's `%` signs, or None for no match. `*` is any text and `?` any character."""
    match = _reversed_mask(mask).fullmatch(name[::-1])
    return match and "".join(match.groups())[::-1]


@cache
def _reversed_mask(mask: str) -> re.Pattern[str]:
    """HTK's stars are greedy. Read backwards they are lazy, which needs no backtracking however many there are."""
    symbols = {"?": ".", "%": "(.)"}
    first, *rest = ("".join(symbols.get(char) or re.escape(char) for char in part) for part in mask[::-1].split("*"))
    return re.compile(first + "".join(f"(?>.*?{part})" for part in rest[:-1]) + "".join(f".*{p}" for p in rest[-1:]))
