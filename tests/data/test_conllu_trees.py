import gzip
from collections import Counter

import pytest

from heedful.data.datasets.download import CorpusUnavailable
from heedful.data.trees import read_held_out, read_treebank, read_trees
from heedful.errors import HeedfulError


def conllu(*rows, text=None):
    """Each row is 'ID FORM HEAD DEPREL [MISC]'."""
    lines = [f"# text = {text}"] if text else []
    for row in rows:
        number, form, head, relation, misc = [*row.split(" "), "_"][:5]
        lines.append("\t".join([number, form, "_", "_", "_", "_", head, relation, "_", misc]))
    return "\n".join(lines) + "\n\n"


ROWS = [
    "1 Zoë 4 nsubj:pass",
    "2-3 isn't _ _",
    "2 is 4 auxpass",
    "3 n't 4 advmod",
    "4 given 0 ROOT",
    "4.1 gave _ _",
    "5 tea 4 dobj SpaceAfter=No",
    "6 . 4 punct",
]
SAMPLE = conllu(*ROWS)


def save(folder, content, name="trees.conllu"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def words(tree):
    return [tree.text[start:end] for start, end in tree.words]


def test_text_is_rebuilt_as_written_and_relations_get_their_plain_names(tmp_path):
    [tree] = read_trees(save(tmp_path, SAMPLE))
    assert tree.text == "Zoë isn't given tea."
    assert words(tree) == ["Zoë", "is", "n't", "given", "tea", "."]
    assert tree.governors == [3, 3, 3, None, 3, None]
    assert tree.relations == ["nsubj", "aux", "advmod", "root", "obj", "punct"]


@pytest.mark.parametrize(
    ("comment", "text"), [("Hens lay.", "Hens lay."), ("Hens lay. Yes.", "Hens lay ."), ("Ducks lay.", "Hens lay .")]
)
def test_the_text_comment_is_used_only_if_it_fits_the_words(tmp_path, comment, text):
    [tree] = read_trees(save(tmp_path, conllu("1 Hens 2 nsubj", "2 lay 0 root", "3 . 2 punct", text=comment)))
    assert (tree.text, words(tree)) == (text, ["Hens", "lay", "."])


def test_words_that_do_not_spell_their_token_share_it(tmp_path):
    [tree] = read_trees(save(tmp_path, conllu("1-2 zum _ _", "1 zu 3 case", "2 dem 3 det", "3 See 0 root")))
    assert (tree.text, words(tree)) == ("zum See", ["zum", "zum", "See"])


def test_a_word_may_be_a_hash_an_underscore_or_hold_spaces(tmp_path):
    content = conllu("1 # 3 dep", "2 _ 3 dep", "3 10~000 0 root").replace("~", "  ")
    assert words(read_trees(save(tmp_path, content))[0]) == ["#", "_", "10 000"]


@pytest.mark.parametrize(
    ("content", "name", "encoding"),
    [
        (("\ufeff" + SAMPLE) * 2, "joined.conllu", None),
        (SAMPLE.replace("\n", "\r\n") * 2, "windows.conllu", None),
        ((SAMPLE * 2).rstrip(), "unended.conllu", None),
        ("# a title\n\n\n" + SAMPLE.replace("\n\n", "\n\t\t\n") * 2, "padded.conllu", None),
        (SAMPLE.replace("\t", "   ") * 2, "spaces.conllu", None),
        (SAMPLE.replace("\t_", "\t") * 2, "empty-cells.conllu", None),
        (gzip.compress(SAMPLE.encode() * 2), "packed.conllu.gz", None),
        ((SAMPLE * 2).encode("utf-16"), "wide.conllu", "utf-16"),
    ],
    ids=lambda value: value if isinstance(value, str) and ".conllu" in value else "",
)
def test_the_way_a_file_is_saved_does_not_change_its_trees(tmp_path, content, name, encoding):
    assert read_trees(save(tmp_path, content, name), encoding) == read_trees(save(tmp_path, SAMPLE)) * 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SAMPLE + "Just a sentence.\n", "line 10: CoNLL-U has 10 columns"),
        (SAMPLE + conllu("1 a two det"), "line 10: .*'two'"),
        (SAMPLE + conllu("1 a 2 det", "2 b 7 obj"), "line 11: HEAD is 7"),
        (SAMPLE + conllu("1 a 1 det"), "line 10: HEAD is 1"),
        (SAMPLE + conllu("1-2 ab _ _", "1 a 0 root"), "line 10: the range ends past"),
        (SAMPLE[:-1] + SAMPLE, "line 9: the ID should be 7"),
        (SAMPLE.encode("cp1252"), "line 1: .*--encoding"),
        (conllu("1 a _ _", "2 b _ _"), "holds no dependencies"),
        ("", "holds no dependencies"),
    ],
    ids=range(9),
)
def test_a_faulty_file_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(HeedfulError, match=rf"trees\.conllu.*{message}"):
        read_trees(save(tmp_path, content))


def sentences(*subjects):
    return "".join(conllu(f"1 {subject} 2 nsubj", "2 sing 0 root") for subject in subjects)


def subjects(bank):
    return "".join(words(tree)[0] for tree in bank.trees)


def test_no_sentence_is_both_chosen_on_and_scored(tmp_path):
    one = str(save(tmp_path, sentences(*"aabcd")))
    other = str(save(tmp_path, sentences(*"xay"), "other.conllu"))
    assert list(map(subjects, read_held_out(one, other))) == ["xy", "aabcd"]
    for choose_on in (None, one):
        halves = read_held_out(one, choose_on)
        assert list(map(subjects, halves)) == ["aac", "bd"]
        assert all("split in two" in half.name for half in halves)
    with pytest.raises(HeedfulError, match="has one sentence"):
        read_held_out(str(save(tmp_path, SAMPLE)), None)


def test_a_file_is_not_called_gold_without_cause(tmp_path):
    assert read_treebank(str(save(tmp_path, SAMPLE))).labels == "not known to be gold"
    assert read_treebank(str(save(tmp_path, SAMPLE, "a.model-labelled.conllu"))).labels.endswith("model-labelled")


def test_offline_and_without_the_treebank_the_error_says_where_to_put_it(tmp_path, monkeypatch):
    monkeypatch.setenv("HEEDFUL_DATA", str(tmp_path))
    monkeypatch.setenv("HEEDFUL_OFFLINE", "1")
    monkeypatch.setattr("pooch.os_cache", lambda _: tmp_path)
    with pytest.raises(CorpusUnavailable, match=r"save it as trees/en_ewt-ud-test\.conllu"):
        read_treebank("ewt")


def test_the_named_treebank_is_chosen_on_dev_and_scored_on_test(data_dir, caplog):
    chosen, scored = read_held_out("ewt", None)
    assert (chosen.name, scored.name, len(scored.trees)) == ("ewt:dev", "ewt:test", 2077)
    assert scored.labels.startswith("gold")
    assert Counter(relation for tree in scored.trees for relation in tree.relations)["nsubj"] == 2074
    assert not caplog.records  # The checksums fit.
