import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from edge_accent import Model
from edge_accent.bundle import read_bundle
from edge_accent.cli import main
from edge_accent_export.ratings.splits import with_splits
from edge_accent_export.ratings.table import read_table
from edge_accent_export.training.cross_fitting import cross_fit
from edge_accent_export.training.options import Options
from edge_accent_export.training.passes import ModelFile
from edge_accent_export.training.sufficient_statistics import LIVE
from edge_accent_export.training.trainer import prepare


def person(row):
    return int(row["participant"][1:])


def test_a_full_model_follows_the_ratings_with_and_without_a_prompt(site, site_model, capsys):
    capsys.readouterr()
    for options in ([], ["--no-prompt"]):
        main(["evaluate", str(site), "--model", str(site_model), "--format", "json", *options])
        overall = json.loads(capsys.readouterr().out)["overall"]
        assert overall["scored"] == overall["responses"] == 16
        assert overall["response_r"]["value"] > 0.7


def test_the_model_keeps_strength_and_holds_only_what_its_heads_use(site_model, model, speech):
    own, bundled = Model(site_model).score_array(speech), model.score_array(speech)
    assert (own.strength, own.sounds) == (bundled.strength, bundled.sounds)
    parts = read_bundle(site_model).parts
    assert {"score", "prompted_score"} <= set(parts)
    assert ("phone_scores" in parts) == ("phone_scores" in read_bundle().parts)
    assert site_model.stat().st_mode & 0o077 == 0
    used = {f.split(".")[0] for part in parts.values() for f in part.settings.get("features", ())}
    assert not [f for f in parts["score"].settings["features"] if "likelihood" in f or "read_" in f]
    assert {name for name in parts if name.startswith("site_")} <= used


def test_scoring_with_a_sites_model_needs_no_training_library(site, site_model):
    code = (
        "import sys, edge_accent;"
        "assert edge_accent.Model(sys.argv[1]).score_file(sys.argv[2])[0].score;"
        "assert not {'sklearn', 'scipy', 'onnx', 'edge_accent_export'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, site_model, site.with_name("p0-0.wav")], check=True)


def test_neither_jobs_nor_the_test_set_changes_the_model(
    site, site_model, edited, train_in_full, tmp_path
):
    splits = {r.participant: r.split for r in with_splits(read_table(site).responses, seed=0)}

    def spoil_test_set(row):
        split = splits[row["participant"]]
        return row | {"split": split} | ({"rating": 7} if split == "test" else {})

    again = train_in_full(edited(spoil_test_set), tmp_path / "again", "--jobs", "2", "--force")
    assert Model(again).id == Model(site_model).id


def test_a_dask_cluster_gives_the_same_model_and_scores(site, edited, tmp_path, capsys):
    distributed = pytest.importorskip("distributed")
    splits = ["train"] * 5 + ["test"]
    table = edited(lambda row: person(row) < len(splits) and row | {"split": splits[person(row)]})

    def run(name, *options):
        out = str(tmp_path / name)
        assert main(["train", str(table), "--out", out, "--no-prompt", "--force", *options]) == 0
        capsys.readouterr()
        assert main(["score", *map(str, site.parent.glob("p1-*")), "--model", out, *options]) == 0
        return Model(out).id, [json.loads(r)["score"] for r in capsys.readouterr().out.splitlines()]

    with (
        distributed.LocalCluster(
            n_workers=1,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            local_directory=tmp_path,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        model_id, scores = run("remote", "--scheduler", cluster.scheduler_address)
        (executed,) = client.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert executed >= 3
    # Other files in the same batch can change how a score is rounded.
    assert run("local") == (model_id, pytest.approx(scores, abs=0.005))


def test_features_owe_nothing_to_their_own_participants_ratings(site):
    responses = with_splits(read_table(site).responses[::2], 0)
    responses = [replace(r, prompt=None) for r in responses if r.split != "test"]
    base, options = ModelFile.at(None), Options(components=4, by_sex=True)
    responses = prepare(base, responses, options)
    before = [replace(r, ratings={0: n % 6 + 1}) for n, r in enumerate(responses)]
    development = np.array([r.split == "development" for r in responses])
    after = [
        replace(r, ratings={0: 7 - r.rating}) if r.split == "development" else r for r in before
    ]
    first, second = (cross_fit(base, own, options) for own in (before, after))
    # The per-phone statistics are left out: their penalty is chosen on the development set.
    names = [name for name in first.final.names if not name.startswith("site_phone")]
    assert "site_embedding_ip4_by_sex.posterior3" in names
    np.testing.assert_allclose(first.trial.columns(names), second.trial.columns(names), atol=1e-3)
    changed = ~np.isclose(first.final.columns(names), second.final.columns(names), atol=1e-3).all(
        axis=1
    )
    assert changed.tolist() == (~development).tolist()
    few = {first.parts[name.partition(".")[0]].kind for name in first.candidates(LIVE)}
    assert "phone_statistics" in few and not {"class_gmm", "sex_gmm", "spectral", "prosody"} & few


def test_few_ratings_recalibrate_the_bundled_model_and_say_so(
    site, edited, model, tmp_path, capsys
):
    def on_a_reversed_scale_of_100(row):
        (result,) = model.score_file(site.with_name(row["audio"]))
        return {"audio": row["audio"], "rating": 90 - 80 * result.strength, "split": "train"}

    table = edited(lambda row: person(row) < 12 and on_a_reversed_scale_of_100(row))
    assert main(["train", str(table), "--out", str(tmp_path / "m"), "--scale", "1", "100"]) == 0
    said = capsys.readouterr().out
    assert "Too few ratings" in said and "Recalibrated" in said
    recalibrated = Model(tmp_path / "m")
    (result,) = recalibrated.score_file(site.with_name("p7-0.wav"))
    assert recalibrated.scale == (1, 100)
    assert result.score == pytest.approx(90 - 80 * result.strength, abs=0.1)


def test_with_few_agents_each_is_tested_once_and_the_verdict_comes_first(edited, tmp_path, capsys):
    table = edited(lambda row: row["audio"].endswith("-0.wav") and row)
    options = ["--out", str(tmp_path / "m"), "--no-prompt", "--method", "full", "--components", "2"]
    assert main(["train", str(table), *options]) == 0
    headline, evidence, *rest = capsys.readouterr().out.splitlines()
    assert headline == "Better than the base model."
    assert "32 recordings of 32 agents, each tested by a model trained without them" in evidence
    assert [line.split("  ")[1] for line in rest[2:6]] == [
        "This model",
        "The base model",
        "A constant guess",
        "One rater against another",
    ]


def test_a_model_of_meaningless_ratings_is_written_only_by_force(edited, tmp_path, capsys):
    draw = np.random.default_rng(0)
    table = edited(lambda row: person(row) < 10 and row | {"rating": draw.integers(1, 7)})
    command = ["train", str(table), "--out", str(tmp_path / "m"), "--no-prompt", "--format", "json"]
    assert main(command) == 2
    said = capsys.readouterr()
    assert not list(tmp_path.iterdir()) and "--force" in said.err
    assert json.loads(said.out)["written"] is False
    assert main([*command, "--force"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == Model(tmp_path / "m").id


def test_silent_and_off_prompt_responses_do_not_stop_training(
    site, edited, train_in_full, tmp_path, capsys
):
    soundfile.write(tmp_path / "silence.wav", np.zeros(16000), 8000)

    def spoil(row):
        if row["audio"].endswith("-1.wav"):
            return None
        if person(row) == 0:
            row["audio"] = tmp_path / "silence.wav"
        split = "test" if person(row) > 25 else "train"
        return row | {"split": split, "prompt": "She sells sea shells by the sea shore"}

    train_in_full(edited(spoil), tmp_path / "m", "--force")
    said = capsys.readouterr().out
    assert "of speech, left out: 1." in said and "the prompts were not used" in said
    assert "prompted_score" not in read_bundle(tmp_path / "m").parts


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda row: person(row) < 2 and row, [], "even recalibrating needs 8 recordings"),
        (lambda row: person(row) < 8 and row, ["--method", "full"], "needs 8 agents"),
        (lambda row: row | {"rating": 3}, [], "ratings that differ"),
        (lambda row: row | {"sex": ""}, ["--method", "full", "--by-sex"], "`sex` column"),
        (lambda row: row | {"prompt": "?!"}, [], "row 2: p0-0.wav: "),
        (lambda row: row | {"audio": "x" + row["audio"]}, [], "row 3: missing audio 'xp0-0.wav'"),
        (dict, ["--components", "0"], "--components must be"),
        (dict, ["--scale", "6", "1"], "--scale takes"),
    ],
)
def test_what_cannot_be_trained_is_refused(edited, tmp_path, capsys, change, options, message):
    assert main(["train", str(edited(change)), "--out", str(tmp_path / "m"), *options]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_the_output_never_replaces_something_else(site, tmp_path, capsys):
    table = shutil.copy(site, tmp_path)
    assert main(["train", str(site), "--out", table]) == 2
    assert main(["evaluate", str(site), "--report", table]) == 2
    assert main(["train", str(site), "--out", str(tmp_path / "missing" / "m")]) == 2
    assert capsys.readouterr().err.count("left as it is") == 2
    assert (tmp_path / site.name).read_bytes() == site.read_bytes()
