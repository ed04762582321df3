"""The errors that a user can act on. The command line prints them without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file, the line or utterance, and the remedy."""


class JobError(RuntimeError):
    """A queued job failed. The message names its log."""
