"""The whole recipe, on a tiny synthetic corpus with an untrained teacher. It proves no accuracy."""

import numpy as np
import pytest

pytest.importorskip("torch", reason="needs the recipe extra")

import torch
from tiny_corpora import TEXT, sentence, write_corpora
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from edge_accent import Model
from edge_accent.audio.resampling import to_int16
from edge_accent.bundle import read_bundle
from edge_accent.scoring import voice_model
from edge_accent.scoring.blocks import WINDOW
from edge_accent.scoring.features import power_spectra
from edge_accent.scoring.graphs import Graph
from edge_accent.scoring.scorer import Scorer
from edge_accent_export.packing import write_bundle
from edge_accent_export.recipe import stages as stages_module
from edge_accent_export.recipe.assembly import assemble
from edge_accent_export.recipe.continued_training import ContinuedStages
from edge_accent_export.recipe.distillation import train_network
from edge_accent_export.recipe.int8_teacher import Int8Teacher
from edge_accent_export.recipe.muon import Muon
from edge_accent_export.recipe.optimisation import Schedule
from edge_accent_export.recipe.stages import Stages
from edge_accent_export.recipe.teacher import STEP, Teacher, log_mel
from edge_accent_export.voice_recipe.__main__ import rebuild


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    root = tmp_path_factory.mktemp("recipe")
    write_corpora(root / "corpora")
    torch.manual_seed(0)
    config = WhisperConfig(
        vocab_size=101,
        d_model=64,
        encoder_layers=12,
        decoder_layers=1,
        encoder_attention_heads=1,
        decoder_attention_heads=1,
        encoder_ffn_dim=64,
        decoder_ffn_dim=64,
        init_std=0.1,
        pad_token_id=0,
        bos_token_id=0,
        eos_token_id=0,
        decoder_start_token_id=1,
    )
    WhisperForConditionalGeneration(config).save_pretrained(root / "teacher")
    schedule = Schedule(steps=120, batch=4, peak_learning_rate=0.01)
    return Stages(root / "corpora", root / "cache", schedule, teacher=str(root / "teacher"))


@pytest.fixture(scope="module")
def bundle_path(stages):
    write_bundle(assemble(stages), stages.cache / "tiny.accent")
    return stages.cache / "tiny.accent"


def test_the_bundle_scores_the_sentence_that_it_learnt(bundle_path):
    model, samples = Model(bundle_path), sentence()
    result = model.score_array(np.tile(samples, 3), 16_000)
    assert result.status == "ok"
    assert 1 <= result.interval[0] <= result.score <= result.interval[1] <= 6
    read = model.score_array(np.tile(samples, 2), 16_000, prompt=f"{TEXT} {TEXT}")
    assert [word.text for word in read.words] == 2 * TEXT.split()
    assert not Scorer(read_bundle(bundle_path)).live.needs_cepstra


def test_every_corpus_is_used_but_no_reserved_speaker(stages):
    assert len({clip.corpus for clip in stages.clips}) == 8
    assert "ls-4" in stages.speakers and "ls-3" not in stages.speakers
    assert {clip.language for clip in stages.clips} == {"en", "de", "hi"}


def test_the_network_never_meets_the_speakers_that_the_heads_are_fitted_on(stages):
    met = set(stages.speakers[stages.examples.chances > 0])
    assert len(met) >= 12
    assert met.isdisjoint(stages.speakers[stages.held_out])


def assert_follows(graph, network, inputs):
    with torch.no_grad():
        logits, embedding = network.eval()(torch.from_numpy(inputs))
    expected = logits.softmax(dim=2), embedding
    for found, exact in zip(Graph(graph)(inputs)[:2], expected, strict=True):
        assert np.std(found - exact.numpy()) < 0.1 * exact.std()


def test_the_int8_graph_follows_the_network(stages):
    graph, checkpoint = stages.phone_network.graph, stages.cache / "checkpoint.pt"
    network = train_network(stages.first_network(), stages.examples, stages.schedule, checkpoint)
    assert_follows(graph, network, stages.examples.batch(8, np.random.default_rng(1)).inputs)


def test_a_second_run_gives_the_same_bundle_from_the_cache(stages, bundle_path, monkeypatch):
    monkeypatch.delattr(stages_module, "train_network")
    again = Stages(stages.corpora, stages.cache, stages.schedule, teacher=stages.teacher)
    assert write_bundle(assemble(again), stages.cache / "again.accent") == Model(bundle_path).id


def test_continued_training_starts_from_the_bundled_network(stages, tmp_path):
    continued = ContinuedStages(stages.corpora, tmp_path, stages.schedule, teacher=stages.teacher)
    inputs = stages.examples.batch(8, np.random.default_rng(1)).inputs
    assert_follows(read_bundle().parts["listener"].graph, continued.first_network(), inputs)
    phones = continued.targets.phones
    assert len(phones) == len(continued.audio.steps)
    assert phones.sum(axis=1) == pytest.approx(1, abs=0.01)


def test_muon_steps_as_torchs_does():
    torch.manual_seed(0)
    start, gradients = torch.randn(24, 16), torch.randn(3, 24, 16)
    ours, theirs = (torch.nn.Parameter(start.clone()) for _ in range(2))
    reference = torch.optim.Muon([theirs], weight_decay=0.08, adjust_lr_fn="match_rms_adamw")
    for matrix, optimiser in (ours, Muon([ours])), (theirs, reference):
        optimiser.param_groups[0]["lr"] = 0.1
        for gradient in gradients:
            matrix.grad = gradient.clone()
            optimiser.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - start).norm()


def test_the_short_way_through_the_decoder_gives_its_first_state(stages):
    teacher = Int8Teacher(stages.teacher)
    decoder = WhisperForConditionalGeneration.from_pretrained(stages.teacher).model.decoder
    frames = torch.randn(1, 40, 64)
    with torch.no_grad():
        full = decoder(torch.tensor([[1]]), encoder_hidden_states=frames).last_hidden_state[:, 0]
        assert torch.allclose(teacher._first_states(list(frames)), full, atol=1e-4)


def test_both_teachers_hear_a_clip_alike(stages):
    clip = sentence()[: 100 * STEP].astype(np.float32)
    (exact,), (quantised,) = (kind(stages.teacher).infer([clip]) for kind in (Teacher, Int8Teacher))
    assert np.corrcoef(exact.languages, quantised.languages)[0, 1] > 0.9
    assert np.corrcoef(exact.frames[:, 0].ravel(), quantised.frames[:, 0].ravel())[0, 1] > 0.8


def test_the_teacher_gets_whispers_own_spectrogram():
    clip = sentence()[: 100 * STEP].astype(np.float32)
    extractor = WhisperFeatureExtractor()
    theirs = extractor(clip, sampling_rate=16_000, padding=False).input_features[0]
    assert log_mel(clip, 80)[0].numpy() == pytest.approx(np.array(theirs), abs=1e-3)


def test_the_voice_network_learns_that_speech_is_slow(stages, tmp_path):
    out = tmp_path / "voices.onnx"
    rebuild(stages, Schedule(steps=60, batch=16, peak_learning_rate=0.01), out)
    graph = Graph(out.read_bytes())

    def slow_logit(samples):
        windows = to_int16(32768 * samples[None, :WINDOW])
        bands = voice_model.band_power(windows, power_spectra(windows))
        vectors, faults = graph(voice_model.network_input(bands))
        assert (vectors.shape, faults.shape) == ((1, 25, 48), (1, 25, 3))
        return faults[:, :, voice_model.LINE_FAULTS.index("slow")].mean()

    assert slow_logit(sentence()) > slow_logit(sentence()[::2])
