"""The values of a wav.scp: a path, a path and a byte offset into an archive, or a command that ends in `|`."""

import io
import re
import shlex
from pathlib import Path

from kaldi_stab.errors import InputError
from kaldi_stab.formats.audio import KALDI_WAV, Audio, read_audio
from kaldi_stab.formats.kaldi.ark import run_pipe

_OFFSET = re.compile(r"(.+):([0-9]{1,18})")
_MISREAD_BY_KALDI = re.compile(r"\||:[0-9]+$|[\s\]]$")
_EXPANDED_BY_SOX = re.compile(r"[*?\[{]")
# sox is seldom built with these, and its MP3 decoder keeps the encoder's delay, which would shift every time.
_FFMPEG_CODINGS = ("MPEG_LAYER_I", "MPEG_LAYER_II", "MPEG_LAYER_III", "OPUS")
_QUOTED_PATH = r"(?P<path>/[\w@%+=:,./-]*|'/(?:[^']|'\"'\"')*')"
_OUR_SOX = re.compile(rf"sox -D (?:--no-glob )?{_QUOTED_PATH} -t wav -e signed -b 16 -(?: remix (?P<channel>\d+))? \|")
_OUR_FFMPEG = re.compile(
    rf"ffmpeg -nostdin -v error -i {_QUOTED_PATH}(?: -af 'pan=mono\|c0=c(?P<channel>\d+)')? -c:a pcm_s16le -f wav - \|"
)


def read_recording(value: str) -> Audio:
    """The commands that `scp_value` writes are not run but read directly, so that neither sox nor ffmpeg is needed."""
    for pattern, first_channel in ((_OUR_SOX, 1), (_OUR_FFMPEG, 0)):
        if match := pattern.fullmatch(value):
            audio = read_audio_file(shlex.split(match["path"])[0])
            if match["channel"] is None:
                return audio
            channel = int(match["channel"]) - first_channel
            if 0 <= channel < audio.channels:
                return audio._replace(samples=audio.samples[:, channel : channel + 1])
    if value.endswith("|"):
        return _read_command(value)
    if match := _OFFSET.fullmatch(value):
        return read_audio_file(match[1], int(match[2]))
    return read_audio_file(value)


def read_audio_file(path: str, offset: int = 0) -> Audio:
    try:
        with Path(path).open("rb") as stream:
            stream.seek(offset)
            return read_audio(stream)
    except FileNotFoundError:
        remedy = "Correct the path; a relative one counts from the current folder."
        raise InputError(f"{path} does not exist. {remedy}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Correct the path or its permissions.") from None
    except InputError as error:
        raise InputError(f"{path}{f':{offset}' if offset else ''} {error}") from None


def _read_command(command: str) -> Audio:
    try:
        output = run_pipe(command)
    except InputError as error:
        raise InputError(f"{command} gives no audio: {error}. Correct the command.") from None
    try:
        return read_audio(io.BytesIO(output))
    except InputError as error:
        raise InputError(f"{command} {error}") from None


def scp_value(path: str, coding: str, channel: int | None = None) -> str:
    """How Kaldi can read the file at an absolute path, or one channel of it."""
    if "\n" in path or "\r" in path:
        raise InputError(f"{path!r} has a line break in its name, which a wav.scp cannot hold. Rename it.")
    if coding == KALDI_WAV and channel is None and not _MISREAD_BY_KALDI.search(path):
        return path
    if coding in _FFMPEG_CODINGS:
        pan = "" if channel is None else f" -af 'pan=mono|c0=c{channel}'"
        return f"ffmpeg -nostdin -v error -i {shlex.quote(path)}{pan} -c:a pcm_s16le -f wav - |"
    no_glob = "--no-glob " if _EXPANDED_BY_SOX.search(path) else ""
    remix = "" if channel is None else f" remix {channel + 1}"
    return f"sox -D {no_glob}{shlex.quote(path)} -t wav -e signed -b 16 -{remix} |"


def one_channel_value(value: str, coding: str, channel: int) -> str:
    """The wav.scp value that gives one channel of another."""
    if match := _OUR_SOX.fullmatch(value) or _OUR_FFMPEG.fullmatch(value):
        return scp_value(shlex.split(match["path"])[0], coding, channel)
    if _OFFSET.fullmatch(value):
        value = f"wav-copy {shlex.quote(value)} - |"
    if value.endswith("|"):
        return f"{value} sox -D -t wav - -t wav - remix {channel + 1} |"
    return scp_value(str(Path(value).absolute()), coding, channel)
