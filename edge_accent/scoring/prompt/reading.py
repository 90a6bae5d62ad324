"""One recording of a prompt: keeps what was heard, then aligns it and times its words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

import numpy as np

from ...results import Span
from ..acoustic_model import FrameOutputs, scored_phones
from ..blocks import BLOCK_STEPS, STEPS_PER_SECOND
from ..phones import PHONES, SILENCE
from .lexicon import Word, prompt_words
from .phone_scores import PhoneScorer, plain_scores
from .segments import Segments
from .viterbi import GAP, UNKNOWN, PromptGraph, step_costs

MAX_READING_S = 240
_MAX_NON_SPEECH_PER_SPEECH = 0.3
_MAX_PAUSE_S = 2  # of whole silent seconds; more would only cost memory
_MAX_SHARE_OF_CHANCE_COST = 0.8  # docs/prompts.md has the error rates
_COST_ALLOWANCE = 12.0  # nats; a short prompt says too little to refuse it on one bad word


class OffPromptError(Exception):
    """The speech is not a reading of the prompt; the message says why."""


@dataclass(frozen=True)
class Alignment:
    outputs: FrameOutputs  # the recording as one aligned row
    words: tuple[Span, ...]
    phones: Segments  # those that were scored


@lru_cache(maxsize=16)
def _compile(prompt: str) -> tuple[list[Word], PromptGraph]:
    words = prompt_words(prompt)
    return words, PromptGraph(words)


class Reading:
    """Raises EdgeAccentError for a prompt that is too long or has no English word."""

    def __init__(self, prompt: str | list[Word]) -> None:
        if isinstance(prompt, str):
            self._words, self._graph = _compile(prompt)
        else:
            self._words, self._graph = prompt, PromptGraph(prompt)
        self._blocks: dict[int, FrameOutputs] = {}

    def add(self, index: int, block: FrameOutputs) -> None:
        """Keep the one row that was heard in the recording's second `index`."""
        if len(self._blocks) > MAX_READING_S or not _may_be_read(block):
            return
        after_last = next(reversed(self._blocks), index) + 1
        for silent in range(after_last, min(index, after_last + _MAX_PAUSE_S)):
            self._blocks[silent] = _silence_like(block)
        self._blocks[index] = block

    def align(self, phone_scorer: PhoneScorer | None = None) -> Alignment:
        """Raises OffPromptError if the speech is not the prompt."""
        if len(self._blocks) > MAX_READING_S:
            raise OffPromptError(f"a reading of a prompt may last {MAX_READING_S} s at most")
        if not self._blocks:
            raise OffPromptError("nothing was said")
        outputs = FrameOutputs.joined(list(self._blocks.values()))
        costs = step_costs(outputs.posteriors[0])
        path, cost = self._graph.best_path(costs)
        labels = self._graph.labels[path]
        # Backwards, the speech is as clear and the prompt as easy to fit, but only by chance.
        allowed = _MAX_SHARE_OF_CHANCE_COST * self._graph.least_cost(costs[::-1]) + _COST_ALLOWANCE
        if cost > allowed or (labels >= GAP).all():
            raise OffPromptError("the speech does not match the prompt")
        phones, words = np.minimum(labels, SILENCE)[None], self._graph.words[path][None]
        aligned = FrameOutputs(
            outputs.samples, outputs.posteriors, outputs.embedding, outputs.cepstra, phones, words
        )
        segments = self._segments(path)
        read = segments.where(segments.labels < GAP)
        scores, heard = (phone_scorer or plain_scores)(aligned, read)
        return Alignment(aligned, self._spans(segments, zip(scores, heard, strict=True)), read)

    def _segments(self, path: np.ndarray) -> Segments:
        """Those of words. A word that was repeated keeps only its last reading."""
        starts = np.flatnonzero(np.diff(path, prepend=-1))
        ends, words = np.append(starts[1:], len(path)), self._graph.words[path[starts]]
        readings = np.cumsum(np.diff(words, prepend=-1) != 0)
        last = dict(zip(words.tolist(), readings.tolist(), strict=True))
        segments = Segments(self._graph.labels[path[starts]], words, starts, ends)
        return segments.where((words >= 0) & np.isin(readings, list(last.values())))

    def _spans(
        self, segments: Segments, verdicts: Iterator[tuple[float, str | None]]
    ) -> tuple[Span, ...]:
        """`verdicts` has the score of each segment that is a phone, and what was heard."""
        steps = np.add.outer(np.array(list(self._blocks)) * BLOCK_STEPS, range(BLOCK_STEPS)).ravel()
        starts_s = (steps[segments.starts] / STEPS_PER_SECOND).tolist()
        ends_s = ((steps[segments.ends - 1] + 1) / STEPS_PER_SECOND).tolist()
        spans = [Span(word.text, None, None, None) for word in self._words]
        phones = defaultdict(list)
        timed = zip(
            segments.words.tolist(), segments.labels.tolist(), starts_s, ends_s, strict=True
        )
        for word, label, start_s, end_s in timed:
            if label == UNKNOWN:
                spans[word] = Span(spans[word].text, start_s, end_s, None)
            else:
                score, heard = next(verdicts)
                phones[word].append(Span(PHONES[label], start_s, end_s, score, heard=heard))
        for word, own in phones.items():
            mean = round(fmean(phone.score or 0 for phone in own), 3)
            spans[word] = Span(spans[word].text, own[0].start_s, own[-1].end_s, mean, tuple(own))
        return tuple(spans)


def _may_be_read(block: FrameOutputs) -> bool:
    """More lenient than for calls: a slow reader sounds a little sung, and the text is a check."""
    if block.speech.any():
        return True
    phones = scored_phones(block.posteriors, np.array([BLOCK_STEPS]), _MAX_NON_SPEECH_PER_SPEECH)
    return bool((phones < SILENCE).any())


def _silence_like(block: FrameOutputs) -> FrameOutputs:
    arrays = map(np.zeros_like, (block.samples, block.posteriors, block.embedding, block.cepstra))
    samples, posteriors, embedding, cepstra = arrays
    posteriors[:, :, SILENCE] = 1
    return FrameOutputs(
        samples, posteriors, embedding, cepstra, np.full_like(block.phones, SILENCE)
    )
