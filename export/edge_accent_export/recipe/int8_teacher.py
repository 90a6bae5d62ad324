"""The teacher for a processor without bfloat16: Whisper's encoder as int8, in onnxruntime."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import WhisperModel

from edge_accent.scoring.measures.encoder import EncoderNetwork

from ..large.assembly import checkpoint_of
from ..large.whisper import whisper_part
from .teacher import (
    FRAME_LAYERS,
    LANGUAGE_CODES,
    POOLED_LAYERS,
    STEP,
    TeacherOutputs,
    log_mel,
    loud_steps,
)

_LAYERS = sorted({*POOLED_LAYERS, *FRAME_LAYERS})
_POOLED, _FRAMES = (np.isin(_LAYERS, depths) for depths in (POOLED_LAYERS, FRAME_LAYERS))


class Int8Teacher:
    def __init__(self, name: str) -> None:
        self._encoder = EncoderNetwork(whisper_part(checkpoint_of(name), _LAYERS, from_bands=True))
        model = WhisperModel.from_pretrained(name, dtype=torch.float32)
        self._norm, self._decoder = model.encoder.layer_norm, model.decoder
        self._bands = model.config.num_mel_bins
        self._start = model.config.decoder_start_token_id

    @torch.inference_mode()
    def infer(self, clips: Sequence[np.ndarray]) -> list[TeacherOutputs]:
        """As `Teacher.infer`."""
        encoded = [self._encoder(log_mel(samples, self._bands).numpy()) for samples in clips]
        last = [torch.from_numpy(layers[:, -1]) for layers in encoded]
        states = self._first_states([own * self._norm.weight + self._norm.bias for own in last])
        tokens = self._decoder.embed_tokens.weight[self._start + 1 :][: len(LANGUAGE_CODES)]
        outputs = []
        for samples, layers, state in zip(clips, encoded, states, strict=True):
            means = layers[loud_steps(samples, STEP)][:, _POOLED].mean(axis=0)
            pooled = np.vstack((means, state.numpy()))
            outputs.append(TeacherOutputs(layers[:, _FRAMES], pooled, (tokens @ state).numpy()))
        return outputs

    def _first_states(self, encoded: list[torch.Tensor]) -> torch.Tensor:
        """The decoder on its first token. With one query, keys and values need no projecting."""
        decoder = self._decoder
        start = decoder.embed_tokens.weight[self._start] + decoder.embed_positions.weight[0]
        hidden = start.expand(len(encoded), -1)
        for layer in decoder.layers:
            own, cross = layer.self_attn, layer.encoder_attn
            hidden = hidden + own.out_proj(own.v_proj(layer.self_attn_layer_norm(hidden)))
            heads = cross.num_heads, cross.head_dim
            queries = cross.q_proj(layer.encoder_attn_layer_norm(hidden)).unflatten(1, heads)
            keys, values = (
                each.weight.unflatten(0, heads) for each in (cross.k_proj, cross.v_proj)
            )
            queries = torch.einsum("chd,hdw->chw", queries * cross.scaling, keys)
            pairs = zip(queries, encoded, strict=True)
            mixed = torch.stack([(query @ frames.T).softmax(1) @ frames for query, frames in pairs])
            attended = torch.einsum("chw,hdw->chd", mixed, values).flatten(1) + cross.v_proj.bias
            hidden = hidden + cross.out_proj(attended)
            wide = layer.activation_fn(layer.fc1(layer.final_layer_norm(hidden)))
            hidden = hidden + layer.fc2(wide)
        return decoder.layer_norm(hidden)
