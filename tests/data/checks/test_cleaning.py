import csv
import json
import os
import random
import stat

import pytest
from corpus_samples import PAIRS, TURNED, pairs_in, parallel, po, save, save_as

import heedful
from heedful.data.reading import read_corpus
from heedful.errors import HeedfulError

SUFFIXES = [".csv", ".tsv", ".jsonl"]
FORMULAS = [
    ("=1+1 is two.", "+49 ist eine Vorwahl."),
    ("- Who is it?", "@anna ist es."),
    ("'+' means plus.", "'=1' bleibt so."),
    ("\t=A1 after a tab", " =A1 nach Leerraum"),
    ("Then; =A1 again", '"=A1" noch einmal'),
]


def rejected_in(cleaned):
    rows = map(json.loads, cleaned.rejected_path.read_text("utf-8").splitlines())
    return [tuple(row.values()) for row in rows]


def test_every_pair_is_either_kept_or_listed_with_its_line_and_reason(tmp_path):
    long = "Dieser Satz ist viel zu lang, um die Übersetzung eines einzigen kurzen Wortes zu sein."
    faulty = [("No answer.", ""), PAIRS[0], ("Same.", "same."), ("Hi.", long), ("Seen.", "Gesehen."), ("So.", "So?")]
    dev = [("Seen.", "Gesehen."), ("So.", "Also.")]
    cleaned = heedful.clean(save_as(tmp_path, "plain", PAIRS + faulty), tmp_path / "clean.jsonl", dev=dev)
    reasons = ["empty side", "duplicate", "untranslated", "mismatched lengths", "in the dev set"]
    reasons.append("source in the dev set")
    assert pairs_in(cleaned.path) == PAIRS
    assert rejected_in(cleaned) == [(4 + at, reasons[at], *pair) for at, pair in enumerate(faulty)]
    assert (cleaned.kept, cleaned.rejected) == (3, dict.fromkeys(reasons, 1))


def test_what_the_reader_left_out_is_listed_too(tmp_path):
    path = save(tmp_path, "a.po", po(PAIRS) + '#, fuzzy\nmsgid "Cat"\nmsgstr "Hund"\n')
    assert rejected_in(heedful.clean(path, tmp_path / "clean.jsonl")) == [(13, "marked fuzzy", "Cat", "Hund")]


def test_a_misaligned_stretch_is_rejected_and_no_more(tmp_path):
    sources, targets = parallel(600)
    del targets[200], sources[400]
    cleaned = heedful.clean(list(zip(sources, targets, strict=True)), tmp_path / "clean.jsonl")
    lines = [line for line, reason, _, _ in rejected_in(cleaned) if reason == "misaligned"]
    assert (lines[0], lines[-1], len(lines)) == pytest.approx((201, 400, 200), abs=6)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_awkward_text_reads_back_the_same(tmp_path, suffix):
    generator = random.Random(0)
    alphabet = [*"ab ,;|\"'\\<=+-@#{ß日😀\u00a0\u2028\t"] + ["\n"] * (suffix != ".tsv")

    def text(last):
        return generator.choice("a'=\"-") + "".join(generator.choices(alphabet, k=8)) + last

    pairs = [(text("x"), text("y")) for _ in range(300)]
    assert pairs_in(heedful.clean(pairs, tmp_path / f"clean{suffix}").path) == pairs


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("pair", ["de-en", "fr-it", "it-fr", "en-pt_BR", "id-en", "old-new"])
def test_the_direction_needs_no_flag_when_read_again(tmp_path, suffix, pair):
    path = heedful.clean(TURNED, tmp_path / f"clean{suffix}", pair=pair).path
    assert pairs_in(path) == pairs_in(path, pair=pair) == TURNED
    if pair not in ("id-en", "old-new"):
        assert read_corpus(str(path)).pair == tuple(pair.removesuffix("_BR").split("-"))


@pytest.mark.parametrize(("suffix", "delimiter"), [(".csv", ","), (".tsv", "\t")])
def test_no_cell_is_a_formula_and_the_text_still_reads_back(tmp_path, suffix, delimiter):
    cleaned = heedful.clean(FORMULAS * 2, tmp_path / f"clean{suffix}")
    for path in cleaned.path, cleaned.rejected_path:
        with path.open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file, delimiter=delimiter) for cell in row]
        assert "'=1+1 is two." in cells
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
        assert pairs_in(path) == FORMULAS


def test_an_apostrophe_in_anyone_elses_table_stays(tmp_path):
    assert pairs_in(save_as(tmp_path, "commas.csv", FORMULAS[2:3])) == FORMULAS[2:3]


def test_a_pair_that_a_table_cannot_hold_is_refused_and_nothing_is_written(tmp_path):
    old = save(tmp_path, "clean.csv", "old")
    with pytest.raises(HeedfulError, match=r"line 4: .*clean\.jsonl"):
        heedful.clean([*PAIRS, ("en", "de"), ("Yes.", "Ja.")], old)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


@pytest.mark.parametrize("way", ["same name", "symbolic link", "hard link", "rejected", "dev", "one side"])
def test_the_input_is_never_overwritten(tmp_path, way):
    name = "out.rejected.csv" if way == "rejected" else "out.csv" if way in ("same name", "dev") else "in.csv"
    read = corpus = save_as(tmp_path, "commas.csv", PAIRS * 2).rename(tmp_path / name)
    if way == "one side":
        corpus = save_as(tmp_path, "plain", PAIRS)
        read = tmp_path / "plain.de"
    if way in ("symbolic link", "one side"):
        (tmp_path / "out.csv").symlink_to(read)
    if way == "hard link":
        (tmp_path / "out.csv").hardlink_to(read)
    before = read.read_bytes()
    with pytest.raises(HeedfulError, match="would overwrite the input"):
        heedful.clean(PAIRS if way == "dev" else corpus, tmp_path / "out.csv", dev=read if way == "dev" else None)
    assert read.read_bytes() == before


def test_a_cleaned_file_beside_a_prefix_can_be_written_again(tmp_path):
    prefix = save_as(tmp_path, "plain", PAIRS)
    assert [heedful.clean(prefix, tmp_path / "plain.csv").kept for _ in range(2)] == [3, 3]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_a_link_and_a_private_mode_are_kept(tmp_path):
    private = save(tmp_path, "private", "old")
    private.chmod(0o600)
    link = tmp_path / "clean.tsv"
    link.symlink_to(private)
    heedful.clean(PAIRS, link)
    assert (link.is_symlink(), stat.S_IMODE(private.stat().st_mode), pairs_in(link)) == (True, 0o600, PAIRS)


def test_an_unknown_suffix_is_refused(tmp_path):
    with pytest.raises(HeedfulError, match=r"\.csv, \.tsv or \.jsonl"):
        heedful.clean(PAIRS, tmp_path / "clean.xlsx")


def test_a_folder_is_refused_and_nothing_is_written_beside_it(tmp_path):
    folder = tmp_path / "clean.csv"
    folder.mkdir()
    with pytest.raises(HeedfulError, match=r"clean\.csv is a folder"):
        heedful.clean([("Yes.", "Ja.")], folder)
    assert list(tmp_path.iterdir()) == [folder]


def test_the_command_reports_and_cleans(tmp_path, command):
    result = command("corpus", save_as(tmp_path, "plain", [*PAIRS, PAIRS[0]]), "--clean-to", tmp_path / "clean.csv")
    assert b"4 pairs, en to de" in result.stdout
    assert b"clean.rejected.csv: 1 duplicate." in result.stderr
    assert pairs_in(tmp_path / "clean.csv") == PAIRS
