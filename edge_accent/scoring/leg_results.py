"""Turns what legs have heard into their results: one for each voice, scored where that is safe."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ..results import Result, Status
from . import masking
from .leg import Leg
from .scorer import Scorer
from .voices import MIN_OTHER_LANGUAGE_S, Voice

_TRACE_OF_SPEECH_S = 0.3
# Some of any other language passes for English, so a small share of English proves nothing.
_MIN_ENGLISH_SHARE = 0.3
_AMPLE_ENGLISH_S, _MIN_SHARE_OF_AMPLE_ENGLISH = 20, 0.15


@dataclass(slots=True)
class _Scorable:
    result: Result
    voice: Voice
    sampled: np.ndarray | None


def leg_results(scorer: Scorer, legs: dict[Leg, bool]) -> dict[Leg, list[Result]]:
    """Finals for each leg whose value is true, and updates for the others."""
    results: dict[Leg, list[Result]] = {}
    scorable: list[_Scorable] = []
    for leg, ended in legs.items():
        event: Literal["update", "final"] = "final" if ended else "update"
        voices = leg.totals.voices() if ended else leg.totals.recent_voices()
        if refused := _refused(scorer, leg, event, voices):
            refused.timeline = leg.totals.timeline(None) if ended else None
            results[leg] = [refused]
            continue
        results[leg] = []
        for number, voice in enumerate(voices):
            result = _unscored(scorer, leg, event, number, voice)
            if len(voices) > 1 or leg.origin.mixed:
                result.agent = result.role = None
            if ended:
                result.timeline = leg.totals.timeline(voice)
            results[leg].append(result)
            if own := _prepare(scorer, leg, result, voice):
                scorable.append(own)
    _score(scorer, scorable)
    return results


def _refused(
    scorer: Scorer, leg: Leg, event: Literal["update", "final"], voices: list[Voice]
) -> Result | None:
    """The one result of a leg that has no voice to score."""
    problem = None if leg.origin.refusal else _line_problem(scorer, leg, voices)
    if voices and not (problem or leg.origin.refusal):
        return None
    status = leg.origin.refusal or (Status.POOR_AUDIO if problem else Status.NO_SPEECH)
    result = Result.unscored(leg.origin, event, status, scorer.id, leg.audio_s)
    result.detail = problem or result.detail
    return result


def _line_problem(scorer: Scorer, leg: Leg, voices: list[Voice]) -> str | None:
    all_masked = not voices and leg.totals.heard_s >= scorer.min_speech_s
    return leg.line.problem(leg.origin.loss) or (masking.HINT if all_masked else None)


def _unscored(
    scorer: Scorer, leg: Leg, event: Literal["update", "final"], number: int, voice: Voice
) -> Result:
    status = _status(voice, scorer.min_speech_s)
    result = Result.unscored(leg.origin, event, status, scorer.id, leg.audio_s, number)
    result.speech_s = round(voice.speech_s, 2)
    result.voiceprint = voice.voiceprint
    if status is Status.NOT_ENGLISH or voice.other_language_s >= MIN_OTHER_LANGUAGE_S:
        _explain(result, f"{voice.other_language_s:.0f} s of the speech is not English")
    return result


def _status(voice: Voice, min_speech_s: float) -> Status:
    english_s, all_s = voice.speech_s, voice.speech_s + voice.other_language_s
    if all_s < _TRACE_OF_SPEECH_S:
        return Status.NO_SPEECH
    min_share = _MIN_SHARE_OF_AMPLE_ENGLISH if english_s >= _AMPLE_ENGLISH_S else _MIN_ENGLISH_SHARE
    if english_s >= max(min_speech_s, min_share * all_s):
        return Status.OK
    mostly_other = all_s >= min_speech_s and english_s < voice.other_language_s
    return Status.NOT_ENGLISH if mostly_other else Status.TOO_LITTLE_SPEECH


def _prepare(scorer: Scorer, leg: Leg, result: Result, voice: Voice) -> _Scorable | None:
    """What a batch needs to score the result; None if it gets no score, or has one by now."""
    sampled = None
    if leg.totals.sampler and result.status is Status.OK:
        try:
            sampled = leg.totals.sampler.totals(voice)
        except Exception as error:  # whatever the executor's thread raised
            result.status = Status.INTERRUPTED
            _explain(result, f"the large model failed ({error!r})")
        else:
            result.status = Status.TOO_LITTLE_SPEECH if sampled is None else Status.OK
    if leg.reading:
        _score_reading(scorer, leg, _Scorable(result, voice, sampled))
        return None
    return _Scorable(result, voice, sampled) if result.status is Status.OK else None


def _score_reading(scorer: Scorer, leg: Leg, own: _Scorable) -> None:
    from .prompt.reading import OffPromptError  # calls never need the dictionary

    result = own.result
    if not leg.reading or result.status not in (Status.OK, Status.TOO_LITTLE_SPEECH):
        return
    try:
        alignment = leg.reading.align(scorer.phone_scorer)
    except OffPromptError as error:
        if result.status is Status.OK:
            result.status, result.detail = Status.OFF_PROMPT, str(error)
        return
    result.words = alignment.words
    if result.status is Status.OK:
        own.voice.estimate = None
        _score(scorer, [own], scorer.aligned.sums(alignment.outputs))


def _score(scorer: Scorer, scorable: list[_Scorable], aligned: np.ndarray | None = None) -> None:
    # A voice keeps its estimate for as long as nothing is added to it.
    if fresh := [own for own in scorable if own.voice.estimate is None or own.sampled is not None]:
        totals = np.array([own.voice.totals for own in fresh])
        sampled = np.array([own.sampled for own in fresh]) if scorer.sampling else None
        for own, estimate in zip(fresh, scorer.estimates(totals, aligned, sampled), strict=True):
            own.voice.estimate = estimate
    for own in scorable:
        if own.voice.estimate:
            own.result.score, own.result.interval, own.result.strength = own.voice.estimate
        if own.result.event == "final":
            own.result.sounds = scorer.sounds(own.voice.totals)


def _explain(result: Result, reason: str) -> None:
    result.detail = f"{result.detail}; {reason}" if result.detail else reason
