"""Whisper as a teacher: what its encoder and its language detector hear in each clip."""

from dataclasses import dataclass

import numpy as np
import torch
from transformers import AutoTokenizer, WhisperFeatureExtractor, WhisperModel
from transformers.models.whisper.tokenization_whisper import LANGUAGES

NAME = "openai/whisper-small"
RATE = 16_000
STEP = 320  # samples; the encoder's 20 ms step is also the phone network's
POOLED_LAYERS = (6, 8, 10, 12)
FRAME_LAYERS = (7, 10)
LANGUAGE_CODES = tuple(LANGUAGES)[:99]


@dataclass
class Hearing:
    """The teacher's view of one clip."""

    frames: np.ndarray  # (steps, frame layers, 768)
    pooled: np.ndarray  # (pooled layers + 1, 768); the last row is the language detector's state
    languages: np.ndarray  # (99,) logits, in the order of LANGUAGE_CODES


class Teacher:
    """Runs Whisper on a clip's own length, which is six times cheaper than its padded 30 s."""

    def __init__(self) -> None:
        self._model = WhisperModel.from_pretrained(
            NAME, dtype=torch.bfloat16, attn_implementation="eager"
        )
        filters = WhisperFeatureExtractor.from_pretrained(NAME).mel_filters
        self._filters = torch.from_numpy(filters.T).float()
        tokens = ["<|startoftranscript|>", *(f"<|{code}|>" for code in LANGUAGE_CODES)]
        ids = torch.tensor(AutoTokenizer.from_pretrained(NAME).convert_tokens_to_ids(tokens))
        self._start, self._language_ids = ids[None, :1], ids[1:]

    @torch.inference_mode()
    def hear(self, samples: np.ndarray) -> Hearing:
        """`samples`: 16 kHz floats, a whole number of steps and at most 30 s."""
        encoder, decoder = self._model.encoder, self._model.decoder
        gelu = torch.nn.functional.gelu
        hidden = gelu(encoder.conv2(gelu(encoder.conv1(self._log_mel(samples))))).mT
        layers = [hidden + encoder.embed_positions.weight[: hidden.shape[1]]]
        for layer in encoder.layers:
            layers.append(layer(layers[-1], None))
        layers[-1] = encoder.layer_norm(layers[-1])

        detector = decoder(self._start, encoder_hidden_states=layers[-1], use_cache=False)
        state = detector.last_hidden_state[0, 0].float()
        power = np.square(samples).reshape(-1, STEP).mean(axis=1)
        loud = torch.from_numpy(power >= np.quantile(power, 0.95) / 1000)
        pooled = [layers[depth][0, loud].float().mean(dim=0) for depth in POOLED_LAYERS]
        return Hearing(
            frames=torch.stack([layers[depth][0] for depth in FRAME_LAYERS], 1).float().numpy(),
            pooled=torch.stack([*pooled, state]).numpy(),
            languages=(decoder.embed_tokens.weight[self._language_ids].float() @ state).numpy(),
        )

    def _log_mel(self, samples: np.ndarray) -> torch.Tensor:
        window = torch.hann_window(400)
        spectrum = torch.stft(
            torch.from_numpy(samples), 400, 160, window=window, return_complex=True
        )
        bands = (self._filters @ spectrum[:, :-1].abs().square()).clamp(min=1e-10).log10()
        return ((bands.clamp(min=bands.max() - 8) + 4) / 4)[None].bfloat16()
