"""Packet captures. Telling one from a recording costs no import; replaying it does."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, BinaryIO

if TYPE_CHECKING:
    from ...results import Result
    from ...scoring.engine import Engine

SUFFIXES = (".pcap", ".pcapng", ".cap")
PCAPNG = b"\n\r\r\n"
# The byte order, and the ticks in a second.
PCAP_MAGICS = {
    b"\xd4\xc3\xb2\xa1": ("<", 1e6),
    b"\xa1\xb2\xc3\xd4": (">", 1e6),
    b"\x4d\x3c\xb2\xa1": ("<", 1e9),
    b"\xa1\xb2\x3c\x4d": (">", 1e9),
}


def is_capture(head: bytes) -> bool:
    """Whether a file that starts with these four or more bytes is pcap or pcapng."""
    return head[:4] == PCAPNG or head[:4] in PCAP_MAGICS


def replay(file: BinaryIO, source: str, engine: "Engine") -> Iterator["Result"]:
    """Each RTP stream's final result, as the streams end. `file` is read once, from its start.

    Raises AudioError if the capture holds no RTP. One that breaks off counts as far as it goes.
    """
    from .calls import score_capture

    return score_capture(file, source, engine)
