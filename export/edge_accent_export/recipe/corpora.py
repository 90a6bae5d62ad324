"""Lists the clips of the open corpora, from the folder layouts that their publishers use."""

import csv
import json
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

FOLDERS = (
    *("LibriSpeech", "common-voice", "common-voice-languages", "speechocean762", "alphanumeric"),
    *("esc-10", "music"),
)

# A few speakers recorded hundreds of clips. Voices teach more than minutes, so each is capped.
CLIPS_PER_SPEAKER = 40
CLIPS_PER_LIBRISPEECH_READER = 25
CLIPS_PER_OTHER_LANGUAGE = 45

SOUTH_ASIAN_LANGUAGES = {"as", "bn", "dv", "hi", "ml", "mr", "ne-NP", "or", "pa-IN", "ta", "ur"}
# Their Common Voice speakers are largely learners whose first language may be English.
SECOND_LANGUAGES = {"cy", "en", "eo", "ga-IE", "ia"}

# Common Voice accents are free text. A label that matches no list, or two, counts as none.
ACCENT_WORDS = {
    "south_asian": ("india",),
    "native": (
        *("us", "united states", "england", "canad", "australia", "zealand", "scot", "irish"),
        *("ireland", "wales", "welsh", "british", "uk ", "american"),
    ),
    "other": (
        *("german", "filipino", "philippines", "scandinavian", "israeli", "hispanic", "vietnam"),
        *("malaysia", "singapore", "hongkong", "hong kong", "russian", "ukrainian", "turkish"),
        *("thai", "french", "czech", "chinese", "dutch", "ugandan", "kenyan", "xhosa", "latin"),
        "second language",
    ),
}


@dataclass(frozen=True)
class Clip:
    """One recording, with whatever its publisher says about it."""

    path: Path
    corpus: str
    speaker: str | None = None
    group: str | None = None  # native, other or south_asian
    sex: str | None = None  # f or m
    text: str | None = None
    english: bool = True
    expert_accuracy: float | None = None  # speechocean762's sentence accuracy, 0 to 10


def list_clips(root: Path) -> list[Clip]:
    """Every clip that the bundled model may learn from, in a fixed, shuffled order."""
    clips = [
        *_capped(_librispeech(root / "LibriSpeech"), CLIPS_PER_LIBRISPEECH_READER),
        *_capped(_common_voice(root / "common-voice"), CLIPS_PER_SPEAKER),
        *_other_languages(root / "common-voice-languages"),
        *_speechocean_training_half(root / "speechocean762"),
        *_alphanumeric(root / "alphanumeric"),
    ]
    random.Random(0).shuffle(clips)
    return clips


def accent_group(label: str) -> str | None:
    """The group that a self-reported Common Voice accent names, if it names exactly one."""
    label = label.lower()
    groups = [
        group
        for group, words in ACCENT_WORDS.items()
        if any(label == word if word == "us" else word in label for word in words)
    ]
    return groups[0] if len(groups) == 1 else None


def _capped(clips: Iterator[Clip], limit: int) -> list[Clip]:
    by_speaker: dict[object, list[Clip]] = defaultdict(list)
    for clip in clips:
        by_speaker[clip.speaker or clip.path].append(clip)
    draw = random.Random(0)
    return [clip for own in by_speaker.values() for clip in draw.sample(own, min(limit, len(own)))]


def _rows(table: Path) -> list[dict[str, str]]:
    with table.open(encoding="utf-8", newline="") as lines:
        return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


def _pairs(table: Path) -> dict[str, str]:
    """A Kaldi-style table: a key, white space, and the rest of the line."""
    lines = table.read_text(encoding="utf-8").splitlines()
    return dict(line.split(maxsplit=1) for line in lines)


def _librispeech(folder: Path) -> Iterator[Clip]:
    lines = (folder / "SPEAKERS.TXT").read_text(encoding="utf-8").splitlines()
    fields = [line.split("|") for line in lines if not line.startswith(";")]
    sexes = {row[0].strip(): row[1].strip().lower() for row in fields}
    for transcript in sorted(folder.glob("*/*/*/*.trans.txt")):
        for name, text in _pairs(transcript).items():
            reader = name.split("-")[0]
            path = transcript.with_name(f"{name}.flac")
            yield Clip(path, "librispeech", f"ls-{reader}", "native", sexes[reader], text)


def _common_voice(folder: Path) -> Iterator[Clip]:
    validated = {row["path"]: row for row in _rows(folder / "validated.tsv")}
    rows = {row["path"]: row for row in _rows(folder / "invalidated.tsv")} | validated
    for path in sorted((folder / "clips").glob("*.mp3")):
        row = rows.get(path.name)
        if row is None:
            yield Clip(path, "common-voice")
            continue
        yield Clip(
            path,
            "common-voice",
            speaker=f"cv-{row['client_id'][:16]}" if row["client_id"] else None,
            group=accent_group(row["accents"]),
            sex=row["gender"][:1] if row["gender"][:1] in ("f", "m") else None,
            text=row["sentence"] if path.name in validated else None,
        )


def _other_languages(folder: Path) -> Iterator[Clip]:
    """Speech in other languages has the sounds that its speakers carry into English."""
    for table in sorted(folder.glob("*/validated.tsv")):
        language = table.parent.name
        if language in SECOND_LANGUAGES:
            continue
        south_asian = language in SOUTH_ASIAN_LANGUAGES
        rows = [row for row in _rows(table) if (table.parent / "clips" / row["path"]).exists()]
        random.Random(0).shuffle(rows)
        for row in rows[: 100 if south_asian else CLIPS_PER_OTHER_LANGUAGE]:
            yield Clip(
                table.parent / "clips" / row["path"],
                "common-voice-languages",
                speaker=f"cv-{row['client_id'][:16]}",
                group="south_asian" if south_asian else "other",
                english=False,
            )


def _speechocean_training_half(folder: Path) -> Iterator[Clip]:
    half = folder / "train"
    speakers, sexes = _pairs(half / "utt2spk"), _pairs(half / "spk2gender")
    texts, scores = _pairs(half / "text"), _pairs(half / "utt2score")
    for name, path in _pairs(half / "wav.scp").items():
        speaker = speakers[name]
        yield Clip(
            folder / path,
            "speechocean762",
            speaker=f"so-{speaker}",
            group="other",
            sex=sexes[speaker],
            text=texts[name],
            expert_accuracy=fmean(json.loads(scores[name])["accuracy"]),
        )


def _alphanumeric(folder: Path) -> Iterator[Clip]:
    with (folder / "metadata.csv").open(encoding="utf-8", newline="") as lines:
        for row in csv.DictReader(lines):
            if "Ind" in row["Nationality"]:
                group = "south_asian" if row["Nationality"].strip() == "Indian" else None
            elif row["Native Language"] == "English":
                group = "native"
            else:
                group = None if row["Nationality"] == "American" else "other"
            if (path := folder / row["file_name"]).exists():
                sex = row["Gender"][:1].lower()
                yield Clip(path, "alphanumeric", f"an-{row['Response_ID']}", group, sex)
