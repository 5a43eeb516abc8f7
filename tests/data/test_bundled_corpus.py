"""The scripts that make the bundled model and its training text, with a made-up teacher."""

import numpy as np
import pytest
from filelock import FileLock

from benchmarks.bundled import corpus, phrases, teach
from benchmarks.bundled.install import install
from benchmarks.bundled.screening import Spelling, fault, with_apostrophes
from benchmarks.bundled.teach import Taught
from heedful.data.corpus import Corpus
from heedful.runs.folder import Run
from heedful.runs.trained_on import seen_in_training


def test_the_teacher_is_asked_only_for_shards_that_are_missing_outdated_and_free(tmp_path, monkeypatch):
    monkeypatch.setattr(teach, "SHARD_LINES", 2)
    file = tmp_path / "news.en"

    def asked_for(text):
        asked = []
        file.write_text("\n".join(text))
        teach.teach([file], tmp_path, lambda lines: asked.extend(lines) or [Taught(x, x, 0, True) for x in lines])
        return "".join(asked)

    with FileLock(tmp_path / "locks/news.en.001.jsonl"):
        assert asked_for("abcde") == "abe"
    assert asked_for("abcde") == "cd"
    assert asked_for("aXcde") == "aX"


def test_german_is_spelled_as_the_present_day_text_has_it():
    spelling = Spelling(["Ältere und ältere Ärzte wissen, dass Öl und der Ölpreis Masse und Maß haben."])
    raw = "<unk>l, <unk>lpreise, <unk>rztin, daß, Maß, Maße, <unk>koda, Zl<unk>n"
    assert spelling.mended(raw) == "Öl, Ölpreise, Ärztin, dass, Maß, Maße, <unk>koda, Zl<unk>n"


def test_loose_apostrophes_are_joined_and_quotations_are_not():
    assert with_apostrophes('Europe ’ s and the world "s "small" step') == "Europe's and the world's \"small\" step"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, None),
        ({"ended": False}, "loop"),
        ({"target": "Der Bus ist der Bus ist der Bus ist 1.500 Euro."}, "loop"),
        ({"target": "Der neue <unk>us kostet 1.500 Euro."}, "unknown character"),
        ({"source": "The new Škoda costs 1,500 euros."}, "unknown character"),
        ({"target": "1.500 Euro."}, "length"),
        ({"target": "Der neue Bus kostet 500 Euro."}, "lost number"),
        ({"score": -0.7}, "unsure"),
    ],
)
def test_a_faulty_translation_is_refused_with_its_reason(change, reason):
    sound = Taught("The new bus costs 1,500 euros.", "Der neue Bus kostet 1.500 Euro.", -0.2, True)
    assert fault(sound._replace(**change), -0.6) == reason


def test_phrases_are_asked_for_in_full_and_cut_down_afterwards():
    asked = phrases.pick_phrases(["We want to select a row in the kitchen."])
    assert {"The kitchen", "Select the row."} <= set(asked)
    assert phrases.cut_down("The kitchen", "Die Küche") == ("Kitchen", "Küche")
    assert phrases.cut_down("Select the row.", "Wählen Sie die Zeile aus.") == ("Select row", "Zeile auswählen")
    assert phrases.cut_down("Select the row.", "Auswahl der Zeile.") is None


def test_menu_items_come_only_from_paths_of_like_length():
    paths = [
        ("Choose Dogs - Long Leads tab.", "Wählen Sie Hunde – Register: Lange Leinen…"),
        ("Click A - B", "Wählen Sie C"),
    ]
    assert phrases.menu_items(paths) == [("Dogs", "Hunde"), ("Long Leads", "Lange Leinen")]


def test_no_part_keeps_a_held_out_sentence_and_a_real_translation_beats_the_teachers():
    held_out = Corpus("test", ("en", "de"), ["Go on!"], ["Weiter!"])
    parts = {
        "real": [("go on.", "Los."), ("Dog", "Hund"), ("Dog", "Hund")],
        "taught": [("Next", "Weiter"), ("Dog", "Köter"), ("Cat", "Katze"), ("Cow", "Cow")],
    }
    assert dict(corpus.screened(parts, [held_out])) == {"real": [("Dog", "Hund")], "taught": [("Cat", "Katze")]}


def test_an_installed_model_has_its_runs_weights_in_float16_and_knows_its_sources(tmp_path):
    run = Run.named("bundled")
    install(run, 1.25, Run(tmp_path))
    assert Run(tmp_path).description().config.search.length_penalty == 1.25
    assert (tmp_path / "model.safetensors").stat().st_size < 1.01 * (run.folder / "model.safetensors").stat().st_size
    np.testing.assert_equal(Run(tmp_path).arrays(), run.arrays())
    assert seen_in_training(tmp_path, Corpus("tatoeba:train", ("en", "de"), ["Go."], ["Geh."])).caution
