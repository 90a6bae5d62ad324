"""Whisper as a teacher: its encoder's and its language detector's outputs for each clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from transformers import WhisperModel
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from ..large.whisper import mel_filters
from .hardware import DEVICE, DTYPE

NAME = "openai/whisper-small"
RATE = 16_000
STEP = 320  # samples; the encoder's 20 ms step is also the phone network's
POOLED_LAYERS = (3, 6, 8, 10, 12)
FRAME_LAYERS = (7, 10)
LANGUAGE_CODES = tuple(LANGUAGES)[:99]

_WINDOW = 400  # samples


@dataclass
class TeacherOutputs:
    """For one clip."""

    frames: np.ndarray  # (steps, frame layers, 768)
    pooled: np.ndarray  # (pooled layers + 1, 768); the last row is the language detector's state
    languages: np.ndarray  # (99,) logits, in the order of LANGUAGE_CODES


def loud_steps(samples: np.ndarray, step: int) -> np.ndarray:
    """Those within 30 dB of the clip's loud parts."""
    power = np.square(samples, dtype=np.float32).reshape(-1, step).mean(axis=1)
    return power >= np.quantile(power, 0.95) / 1000


def log_mel(samples: np.ndarray, bands: int) -> torch.Tensor:
    """(1, bands, 2 * steps): Whisper's input, without its padding."""
    window = torch.hann_window(_WINDOW)
    spectrum = torch.stft(
        torch.from_numpy(samples), _WINDOW, STEP // 2, window=window, return_complex=True
    )
    filters = torch.from_numpy(mel_filters(bands, np.fft.rfftfreq(_WINDOW, 1 / RATE))).float()
    logs = (filters @ spectrum[:, :-1].abs().square()).clamp(min=1e-10).log10()
    return ((logs.clamp(min=logs.max() - 8) + 4) / 4)[None]


class Teacher:
    """Runs Whisper on a clip's own length, which is six times cheaper than its padded 30 s."""

    def __init__(self, name: str = NAME) -> None:
        self._model = WhisperModel.from_pretrained(name, dtype=DTYPE, attn_implementation="eager")
        self._model.to(DEVICE)
        config = self._model.config
        # In Whisper's vocabulary, the languages' tokens follow the one that starts a transcript.
        self._start = torch.tensor([[config.decoder_start_token_id]], device=DEVICE)
        self._language_ids = config.decoder_start_token_id + 1 + torch.arange(len(LANGUAGE_CODES))

    @torch.inference_mode()
    def infer(self, clips: Sequence[np.ndarray]) -> list[TeacherOutputs]:
        """`clips`: 16 kHz floats in whole steps, up to 30 s. Each is padded to the longest."""
        encoder, decoder = self._model.encoder, self._model.decoder
        gelu = torch.nn.functional.gelu
        longest = max(map(len, clips))
        padded = (np.pad(clip, (0, longest - len(clip))) for clip in clips)
        bands = torch.cat([log_mel(clip, encoder.num_mel_bins) for clip in padded])
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(bands.to(DEVICE, DTYPE))))).mT.contiguous()
        layers = [hidden + encoder.embed_positions.weight[: hidden.shape[1]]]
        for layer in encoder.layers:
            layers.append(layer(layers[-1], None))
        layers[-1] = encoder.layer_norm(layers[-1])

        starts = self._start.expand(len(clips), -1)
        detector = decoder(starts, encoder_hidden_states=layers[-1], use_cache=False)
        states = detector.last_hidden_state[:, 0].float()
        languages = states @ decoder.embed_tokens.weight[self._language_ids].float().T
        outputs = []
        for row, samples in enumerate(clips):
            loud = torch.from_numpy(loud_steps(samples, STEP)).to(DEVICE)
            own = [layer[row, : len(loud)] for layer in layers]
            frames = torch.stack([own[depth] for depth in FRAME_LAYERS], dim=1).float()
            means = [own[depth][loud].float().mean(dim=0) for depth in POOLED_LAYERS]
            pooled = torch.stack([*means, states[row]])
            arrays = (values.numpy(force=True) for values in (frames, pooled, languages[row]))
            outputs.append(TeacherOutputs(*arrays))
        return outputs
