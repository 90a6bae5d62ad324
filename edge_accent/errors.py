"""Faults in what a user supplied. The command prints these as one line, without a traceback."""


class EdgeAccentError(Exception):
    """Input or settings that cannot be used; the message names the cause."""


class AudioError(EdgeAccentError):
    """Audio that cannot be read."""


class BundleError(EdgeAccentError):
    """A model bundle that is missing, damaged, foreign or too new."""
