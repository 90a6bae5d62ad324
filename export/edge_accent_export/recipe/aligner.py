"""Forced alignment by pocketsphinx: the phone of each 20 ms step of a transcribed clip."""

import re

import numpy as np
from pocketsphinx import Decoder

from edge_accent.scoring.phones import PHONES, SILENCE

from .teacher import RATE, STEP

UNALIGNED = -1


class Aligner:
    def __init__(self) -> None:
        self._decoder = Decoder(samprate=RATE, lm=None, bestpath=False, loglevel="FATAL")

    def align(self, samples: np.ndarray, text: str) -> np.ndarray:
        """Phone indices, or UNALIGNED throughout where a word is unknown or was not said."""
        frames = np.full(2 * len(samples) // STEP, UNALIGNED, np.int8)
        words = re.findall(r"[\w']+", text.lower().replace("\u2019", "'"))
        if not all(self._decoder.lookup_word(word) for word in words):
            return frames[::2]
        pcm = (samples * 32767).astype(np.int16).tobytes()
        try:
            self._decoder.set_align_text(" ".join(words))
            self._decode(pcm)
            self._decoder.set_alignment()
            self._decode(pcm)
        except RuntimeError:
            return frames[::2]
        for phone in self._decoder.get_alignment().phones():
            label = PHONES.index(phone.name) if phone.name in PHONES else SILENCE
            frames[phone.start : phone.start + phone.duration] = label
        return frames[::2]

    def _decode(self, pcm: bytes) -> None:
        self._decoder.start_utt()
        self._decoder.process_raw(pcm, full_utt=True)
        self._decoder.end_utt()
