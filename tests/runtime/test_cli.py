import csv
import json
import os
import pty
import shutil
import subprocess
import sys
import termios

import pytest
from signals import encode

from edge_accent.bundle import EXAMPLE

COMMAND = [sys.executable, "-m", "edge_accent"]


def run(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, **options)


def results(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


def test_files_and_standard_input_agree(model, speech):
    outputs = (
        run("score", EXAMPLE),
        run("score", "-", input=EXAMPLE.read_bytes()),
        run("score", "-", "--encoding", "ulaw", input=encode(speech, "ulaw")),
    )
    assert [(output.returncode, output.stderr) for output in outputs] == [(0, b"")] * 3
    scores = [results(output)[0]["score"] for output in outputs]
    assert scores == pytest.approx([model.score_array(speech).score] * 3, abs=0.005)


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_unreadable_file_fails_the_batch_but_not_the_rest(tmp_path, jobs):
    output = run("score", EXAMPLE, tmp_path / "gone.wav", EXAMPLE, "--jobs", jobs)
    assert [result["status"] for result in results(output)] == ["ok", "unreadable", "ok"]
    assert output.returncode == 1


def test_a_file_name_cannot_become_a_formula(tmp_path):
    shutil.copy(EXAMPLE, tmp_path / "=1+1,x.wav")
    output = run("score", "=1+1,x.wav", "--format", "csv", cwd=tmp_path, text=True)
    (row,) = csv.DictReader(output.stdout.splitlines())
    assert row["source"] == "'=1+1,x.wav"
    assert float(row["low"]) <= float(row["score"]) <= float(row["high"])


def test_a_terminal_gets_a_table_and_progress(tmp_path):
    for name in "a.wav", "\x1b[31m.wav":
        shutil.copy(EXAMPLE, tmp_path / name)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 200))
    subprocess.run([*COMMAND, "score", tmp_path], stdout=terminal, stderr=terminal, check=True)
    shown = os.read(screen, 1 << 16).decode()
    os.close(screen)
    os.close(terminal)
    assert "90% interval" in shown
    assert "0/2" in shown
    assert r"\x1b[31m.wav" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((), "name a file"),
        ((EXAMPLE, "--model", EXAMPLE), "not an edge-accent model bundle"),
        ((EXAMPLE, "--encoding", "opus"), "unknown encoding"),
        ((EXAMPLE, "--jobs", 0), "--jobs must be"),
        ((EXAMPLE, "--prompt", "???"), "no English word"),
    ],
)
def test_a_refusal_is_one_line(arguments, cause):
    output = run("score", *arguments, text=True)
    assert (output.returncode, output.stdout, output.stderr.count("\n")) == (2, "", 1)
    assert cause in output.stderr
