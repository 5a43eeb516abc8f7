import json
import sys
from itertools import count

import pytest
import torch

import heedful
from heedful import HeedfulError
from heedful.data.reading import read_corpus
from heedful.runs.folder import Run
from heedful.training import loop
from heedful.training.translation import Translation

ROOMS = [(f"Ida has room {number}.", f"Ida hat Zimmer {number}.") for number in range(100, 130)]
BUSES = [(f"Take bus {number}.", f"Nimm Bus {number}!") for number in range(200, 260)]
NOISE = {"train.copy_rate": 0.5, "train.casual_rate": 0.2, "train.bpe_dropout": 0.1, "train.batch_tokens": 400}


def test_a_mix_with_copy_training_resumes_exactly_but_not_with_other_weights(train, monkeypatch):
    def mixed(name, weights):
        return train(name, NOISE, [ROOMS, BUSES], weights=weights, steps=12)

    forward = Translation.forward
    calls = count(1)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)
        patch.setattr(Translation, "forward", lambda *given: forward(*given) if next(calls) < 7 else sys.exit())
        mixed("stopped", [3, 1])
    with pytest.raises(HeedfulError, match=r"weight 3.*is now.*weight 2"):
        mixed("stopped", [2, 1])
    torch.testing.assert_close(mixed("stopped", [6, 2]), mixed("whole", "3,1"), rtol=0, atol=0)


def test_training_sees_each_corpus_in_its_share(train, monkeypatch):
    seen = []
    forward = Translation.forward

    def recording(task, data):
        seen.extend(task.loaded.vocabulary.decode(ids) for ids in data[0].padded().tolist())
        return forward(task, data)

    monkeypatch.setattr(Translation, "forward", recording)
    train(corpus=[ROOMS, BUSES], weights=[4, 1], steps=2, settings={"train.batch_tokens": 5_000})
    assert sum("room" in line for line in seen) / len(seen) == pytest.approx(0.8, abs=0.02)


def test_each_dev_set_is_reported_by_itself_and_in_the_mean(train, tmp_path, toy_corpus, capsys):
    train(corpus=[ROOMS[4:], toy_corpus], dev=[ROOMS[:4], BUSES[:2]], steps=2)
    line = Run(tmp_path / "run").metrics()[-1]
    names = ["dev pairs in memory 1", "dev pairs in memory 2"]
    assert [line[f"dev_pairs/{name}"] for name in names] == [4, 2]
    for key in "dev_nll", "dev_bleu":
        assert line[key] == pytest.approx(sum(line[f"{key}/{name}"] for name in names) / 2, abs=1e-5)
    assert line[f"dev_nll/{names[0]}"] != line[f"dev_nll/{names[1]}"]
    shown = capsys.readouterr().err
    assert all(f"{name}:  validation NLL {line[f'dev_nll/{name}']:.2f}" in shown for name in names)


def test_fine_tuning_mixes_the_old_data_in(train, tmp_path, toy_run, toy_corpus):
    train(corpus=[ROOMS, toy_corpus], weights=[1, 1], init=toy_run, steps=2, settings={"train.copy_rate": 0.5})
    assert (tmp_path / "run/vocab.model").read_bytes() == (toy_run / "vocab.model").read_bytes()
    assert f"{toy_corpus} (weight 1)" in json.loads((tmp_path / "run/run.json").read_text())["inputs"]["corpus"]


def test_copy_training_spells_numbers_digit_by_digit(train, tmp_path):
    def longer_numbers(name, settings):
        train(name, settings, ROOMS, steps=1)
        pieces = Run(tmp_path / name).vocabulary().pieces[260:]
        return [piece for piece in pieces if sum(map(str.isdigit, piece)) > 1]

    assert longer_numbers("plain", {})
    assert not longer_numbers("copying", {"train.copy_rate": 0.5})


def test_pairs_in_memory_train_and_score_as_their_files_do(train, toy_corpus, toy_run, tmp_path):
    corpus = read_corpus(toy_corpus)
    pairs = list(zip(corpus.sources, corpus.targets, strict=True))
    torch.testing.assert_close(train("memory", corpus=iter(pairs), steps=3), train("files", steps=3), rtol=0, atol=0)
    table = tmp_path / "few.jsonl"
    table.write_text("".join(json.dumps({"en": source, "de": target}) + "\n" for source, target in pairs[:9]))
    model = heedful.load(toy_run)
    assert model.evaluate(pairs[:9]) == model.evaluate(table)
