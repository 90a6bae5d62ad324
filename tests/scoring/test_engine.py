import tracemalloc

import numpy as np
import pytest
from signals import dtmf, encode, noise, tones

from edge_accent import Status
from edge_accent.audio.encodings import ALAW, S16LE, ULAW
from edge_accent.results import Origin


@pytest.mark.parametrize("seed", range(4))
def test_neither_piece_sizes_nor_other_legs_change_a_score(model, speech, seed):
    random, engine = np.random.default_rng(seed), model.engine()
    audio = [np.roll(speech, 9001 * leg)[: len(speech) - 5003 * leg] for leg in range(5)]
    unsent = {engine.open(Origin("test"), live=True): samples.tobytes() for samples in audio}
    while busy := [leg for leg, data in unsent.items() if data]:
        leg, size = busy[random.integers(len(busy))], int(2 ** random.uniform(0, 15))
        leg.feed(unsent[leg][:size], S16LE)
        unsent[leg] = unsent[leg][size:]
        if random.random() < 0.1:
            engine.step()
    for leg, samples in zip(unsent, audio, strict=True):
        leg.close()
        engine.drain()
        alone = model.score_array(samples)
        assert leg.finals[0].score == pytest.approx(alone.score, abs=0.005)
        assert leg.finals[0].audio_s == alone.audio_s


def test_a_live_leg_gives_an_update_a_second_and_one_final(model, speech):
    engine, results = model.engine(), []
    leg = engine.open(Origin("test", call="7"), live=True)
    for packet in np.concatenate((np.zeros(24_000, np.int16), speech[:80_000])).reshape(-1, 160):
        leg.feed(packet.tobytes(), S16LE)
        results += engine.drain()
    leg.close()
    leg.close()
    results += engine.drain()
    assert [result.event for result in results] == ["update"] * 12 + ["final"]
    assert list(dict.fromkeys(r.status for r in results)) == [
        "no_speech",
        "too_little_speech",
        "ok",
    ]
    assert all((result.score is None) == (result.status != "ok") for result in results)


def test_a_change_of_codec_keeps_the_leg(model, speech):
    engine = model.engine()
    leg = engine.open(Origin("test"))
    first, second = encode(speech[:50_001], "ulaw"), encode(speech[50_001:], "alaw")
    leg.feed(first, ULAW)
    leg.feed(second, ALAW)
    leg.close()
    decoded = np.concatenate((ULAW.decode(first), ALAW.decode(second)))
    assert engine.drain()[0].score == pytest.approx(model.score_array(decoded).score, abs=0.005)


NOT_SPEECH = {
    "silence": lambda speech: np.zeros(240_000, np.int16),
    "faint noise": lambda speech: noise(20),
    "loud noise": lambda speech: noise(5000),
    "ringback": lambda speech: tones((440, 480), 2, 4),
    "Indian ringback": lambda speech: tones((400, 425), 0.4, 0.2),
    "busy": lambda speech: tones((480, 620), 0.5, 0.5),
    "DTMF": lambda speech: dtmf(),
    "byte-swapped": lambda speech: np.tile(speech, 3).byteswap(),
    "A-law as mu-law": lambda speech: ULAW.decode(encode(np.tile(speech, 3), "alaw")),
}


@pytest.mark.parametrize("kind", NOT_SPEECH)
def test_what_is_not_speech_gets_no_score(model, speech, kind):
    result = model.score_array(NOT_SPEECH[kind](speech))
    assert result.status in (Status.NO_SPEECH, Status.TOO_LITTLE_SPEECH)
    assert (result.score, result.interval, result.strength) == (None, None, None)


def test_a_long_hold_leaves_the_score(model, speech):
    hold = np.concatenate((tones((440, 480), 2, 4, 60), np.zeros(200 * 8000, np.int16)))
    whole_seconds = speech[: 13 * 8000]
    held = model.score_array(np.concatenate((whole_seconds, hold, whole_seconds)))
    assert held.score == pytest.approx(model.score_array(np.tile(whole_seconds, 2)).score, abs=0.3)


def test_the_interval_narrows_and_the_score_does_not_drift_with_length(model, speech):
    short, long = (model.score_array(np.tile(speech, times)) for times in (2, 30))
    assert long.score == pytest.approx(short.score, abs=0.3)
    first = model.score_array(speech[:32_000])
    assert np.ptp(long.interval) < np.ptp(first.interval)


def test_a_legs_memory_does_not_grow(model, speech):
    stream, held = model.stream("s16le"), []
    tracemalloc.start()
    for _ in range(2):
        for _ in range(10):
            stream.feed(speech[:104_000].tobytes())
        stream.result()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < 20_000


def test_a_leg_that_has_ended_gives_no_more_updates(model, speech):
    engine = model.engine()
    leg = engine.open(Origin("call"), live=True)
    leg.feed_samples(speech)
    leg.close()
    assert [result.event for result in engine.drain()] == ["final"]
