"""What users get back: one result per leg, and per second while the leg is live."""

import json
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Literal


class Status(StrEnum):
    """`ok`, or why there is no score."""

    OK = "ok"
    NO_AUDIO = "no_audio"
    NO_SPEECH = "no_speech"
    TOO_LITTLE_SPEECH = "too_little_speech"
    OFF_PROMPT = "off_prompt"
    DUPLICATE_CHANNEL = "duplicate_channel"
    MIXED_STREAM = "mixed_stream"
    UNSUPPORTED_CODEC = "unsupported_codec"
    UNREADABLE = "unreadable"


@dataclass(slots=True)
class Origin:
    """Where a leg's audio comes from. A feed may fill this in while the leg runs."""

    source: str
    call: str | None = None
    leg: int | str | None = None
    role: str | None = None
    agent: str | None = None
    codec: str | None = None
    loss: float | None = None  # share of packets, 0 to 1
    detail: str | None = None  # a sentence for people: the cause of a status, or a warning


@dataclass(frozen=True, slots=True)
class Span:
    """A word of the prompt, or a phone of a word, where it was read."""

    text: str
    start_s: float | None  # None for a word that was skipped
    end_s: float | None
    score: float | None  # 0 to 1, higher is closer to the dictionary; None if unknown or skipped
    phones: tuple["Span", ...] = ()


@dataclass(slots=True, kw_only=True)
class Result:
    """docs/results.md describes each field."""

    event: Literal["update", "final"]
    source: str
    call: str | None = None
    leg: int | str | None = None
    role: str | None = None
    agent: str | None = None
    status: Status
    score: float | None = None
    interval: tuple[float, float] | None = None
    strength: float | None = None
    speech_s: float = 0.0
    audio_s: float = 0.0
    model: str
    codec: str | None = None
    loss: float | None = None
    detail: str | None = None
    words: tuple[Span, ...] | None = None
    sounds: dict[str, float] | None = field(default=None, repr=False)

    def to_dict(self) -> dict[str, Any]:
        """The result as it is written out: without `sounds`, and with `words` only if prompted."""
        fields = {key: getattr(self, key) for key in RESULT_KEYS}
        if self.words is not None:
            fields["words"] = [asdict(word) for word in self.words]
        return fields

    def to_json(self) -> str:
        return json.dumps(self.to_dict())


RESULT_KEYS = tuple(key for key in Result.__annotations__ if key not in ("words", "sounds"))
