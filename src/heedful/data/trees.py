"""Dependency trees: CoNLL-U files, and two treebanks by name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from heedful.data.datasets import grammar
from heedful.data.datasets.download import published
from heedful.data.lines import is_blank, read_lines
from heedful.data.paths import expand_home
from heedful.errors import HeedfulError

Span = tuple[int, int]

GOLD = "gold: English Web Treebank, by Silveira et al. (2014) and the Universal Dependencies annotators, CC BY-SA 4.0"
_OLDER_NAMES = {"dobj": "obj", "nsubjpass": "nsubj", "csubjpass": "csubj", "auxpass": "aux"}
_UNSCORED = ("root", "punct", "_")
_COLUMNS = 10


@dataclass(frozen=True)
class Tree:
    """A sentence's dependency tree: each word depends on one other, its governor, by a named relation."""

    text: str  # The sentence as it was written.
    words: list[Span]  # Where each word starts and ends in the text.
    governors: list[int | None]  # From 0. None for the root, punctuation and words without a relation.
    relations: list[str]
    translations: dict[str, str] = field(default_factory=dict)  # By language, from comments such as `# text_en = …`.


@dataclass(frozen=True)
class Treebank:
    """Trees, with what a report should say of their origin."""

    name: str
    labels: str  # Who or what made the labels, as far as is known.
    trees: list[Tree]

    def at_most(self, count: int | None) -> "Treebank":
        """So many of the trees, taken evenly. None keeps them all."""
        size = len(self.trees)
        kept = min(count or size, size)
        return replace(self, trees=[self.trees[index * size // kept] for index in range(kept)])


class _Row(NamedTuple):
    """One line of a CoNLL-U file."""

    place: str  # The file and the line, for messages.
    first: int
    last: int  # Past `first` in a multi-word token, such as "don't" over "do" and "n't".
    form: str
    head: int | None
    relation: str
    space_after: bool


def read_held_out(score_on: str, choose_on: str | None, encoding: str | None = None) -> tuple[Treebank, Treebank]:
    """Trees to choose heads on, and trees to score them on. No sentence is in both."""
    scored = read_treebank(score_on, encoding, "test")
    if choose_on is None and scored.name in ("ewt:test", "grammar:test"):
        choose_on = scored.name.partition(":")[0]
    if choose_on is not None:
        chosen = read_treebank(choose_on, encoding, "dev")
        seen = {tree.text for tree in scored.trees}
        if others := [tree for tree in chosen.trees if tree.text not in seen]:
            return replace(chosen, trees=others), scored
    return _halves(scored)


def read_treebank(spec: str, encoding: str | None = None, split: str = "test") -> Treebank:
    """`ewt` or `grammar`, with or without a split, or a file. `split` is what the bare name means."""
    name, _, asked = spec.partition(":")
    split = asked or split
    if split == "val":
        split = "dev"
    if name in ("ewt", "grammar") and split not in ("dev", "test"):
        raise HeedfulError(f"{name} has no split '{split}'. Choose from dev, test.")
    if name == "ewt":
        return Treebank(f"ewt:{split}", GOLD, read_trees(published(f"trees/en_ewt-ud-{split}.conllu")))
    if name == "grammar":
        written = grammar.sentences(split.replace("dev", "val")).items()
        trees = [_generated(text, phrase.english) for text, phrase in written]
        return Treebank(f"grammar:{split}", "synthetic: from the grammar that wrote the sentences", trees)
    path = expand_home(spec)
    return Treebank(spec, _labels_by_name(path), read_trees(path, encoding))


def _labels_by_name(path: Path) -> str:
    """CoNLL-U has no field for who labelled it, so the file's name is all that there is to go by."""
    if "model-labelled" in path.name:
        return "by the file's name, model-labelled"
    if "en_ewt-ud-" in path.name:
        return f"by the file's name, {GOLD}"
    return "not known to be gold"


def read_trees(path: Path, encoding: str | None = None) -> list[Tree]:
    """The trees of a CoNLL-U file, in which blank lines part the sentences."""
    trees = []
    numbered = enumerate(read_lines(path, encoding), 1)
    for blank, block in groupby(numbered, key=lambda entry: is_blank(entry[1])):
        if blank:
            continue
        lines = [(f"{path}, line {number:,}", line.strip("\ufeff ")) for number, line in block]
        rows = [row for place, line in lines if not line.startswith("#") if (row := _row(place, line))]
        if rows:
            texts = [match[1] for _, line in lines if (match := re.match(r"#\s*text\s*=\s*+(.*\S)", line))]
            others = (re.match(r"#\s*text_([a-z]{2,3})\s*=\s*+(.*\S)", line) for _, line in lines)
            translations = {match[1]: match[2] for match in others if match}
            trees.append(replace(_tree(rows, texts[-1] if texts else ""), translations=translations))
    if not any(governor is not None for tree in trees for governor in tree.governors):
        raise HeedfulError(
            f"{path} holds no dependencies. Give a CoNLL-U file with its HEAD and DEPREL columns filled."
        )
    return trees


def _generated(text: str, words: list[grammar.Word]) -> Tree:
    """The tree of a sentence from the `grammar` corpus, whose words leave out the full stop."""
    governors = [words.index(word.governor) if word.governor else None for word in words]
    spans = _find(text, [*(word.text for word in words), "."])
    return Tree(text, spans, [*governors, None], [*(word.relation for word in words), "punct"])


def _row(place: str, line: str) -> _Row | None:
    """None for an empty node, which stands for a word that was not written."""
    from conllu.exceptions import ParseException
    from conllu.parser import DEFAULT_FIELD_PARSERS, DEFAULT_FIELDS, parse_line

    # The library would take a short row, or a cell with two spaces in it, and read the wrong columns.
    cells = [" ".join(cell.split()) or "_" for cell in re.split("\t" if "\t" in line else " +", line)]
    if len(cells) < _COLUMNS or set(cells[_COLUMNS:]) - {"_"}:
        raise HeedfulError(
            f"{place}: CoNLL-U has {_COLUMNS} columns with tabs between them, but this line has {len(cells)}. "
            "Write _ in an empty column, and # before a comment."
        )
    try:
        parsers = {field: DEFAULT_FIELD_PARSERS[field] for field in ("id", "head", "misc")}
        token = parse_line("\t".join(cells), DEFAULT_FIELDS, parsers)
    except ParseException as error:
        raise HeedfulError(f"{place}: {error} Mend the line: ID and HEAD are numbers.") from None
    # An ID is a number, a range such as 3-4, or an empty node's such as 3.1.
    first, sign, last = token["id"] if isinstance(token["id"], tuple) else (token["id"], "", token["id"])
    if sign == ".":
        return None
    relation = token["deprel"].lower().partition(":")[0]
    relation = _OLDER_NAMES.get(relation, relation)
    space_after = (token["misc"] or {}).get("SpaceAfter") != "No"
    return _Row(place, first or 0, last or 0, token["form"], token["head"], relation, space_after)


def _tree(rows: Sequence[_Row], text: str) -> Tree:
    """One sentence's tree. If `text` does not spell its tokens, the text is rebuilt from them."""
    words = [row for row in rows if row.first == row.last]
    _check(rows, words)
    tokens = list(_written_tokens(rows))
    forms = [token.form for token in tokens]
    spans = _find(text, forms)
    if not spans:
        text = "".join(token.form + " " * token.space_after for token in tokens)
        spans = _find(text, forms)
    word_spans = []
    for token, (start, end) in zip(tokens, spans, strict=True):
        parts = [word.form for word in words[token.first - 1 : token.last]]
        # Words that do not spell their token, as "zu" and "dem" do not spell "zum", each get the whole of it.
        inner = _find(token.form, parts) or [(0, end - start)] * len(parts)
        word_spans += [(start + left, start + right) for left, right in inner]
    governors = [word.head - 1 if word.head and word.relation not in _UNSCORED else None for word in words]
    return Tree(text[: spans[-1][1]], word_spans, governors, [word.relation for word in words])


def _check(rows: Sequence[_Row], words: Sequence[_Row]) -> None:
    """Refuse IDs that are out of order, and ranges and heads that point outside the sentence."""
    expected = 1
    for row in rows:
        if row.first != expected:
            raise HeedfulError(
                f"{row.place}: the ID should be {expected}. Number words from 1, with a blank line between sentences."
            )
        if row.first == row.last:
            expected += 1
    for row in rows:
        if row.last > len(words):
            raise HeedfulError(f"{row.place}: the range ends past the sentence's {len(words)} words. Mend its ID.")
        if row.head is not None and (row.head == row.first or not 0 <= row.head <= len(words)):
            raise HeedfulError(
                f"{row.place}: HEAD is {row.head}, but must be 0 or the ID of another of this sentence's "
                f"{len(words)} words. Mend it, or restore the rest of the sentence."
            )


def _written_tokens(rows: Sequence[_Row]) -> Iterator[_Row]:
    """The rows as they stand in the text: a multi-word token, and not the words inside it."""
    covered = 0
    for row in rows:
        if row.first > covered:
            covered = row.last
            yield row


def _find(text: str, forms: Sequence[str]) -> list[Span]:
    """Where the forms lie in the text, or nothing unless they and spaces make up the whole of it."""
    spans = []
    end = 0
    for form in forms:
        start = text.find(form, end)
        if start < 0 or not is_blank(text[end:start]):
            return []
        end = start + len(form)
        spans.append((start, end))
    return spans if is_blank(text[end:]) else []


def _halves(bank: Treebank) -> tuple[Treebank, Treebank]:
    """Sentences go to each half in turn, and a repeated one goes where it went before."""
    distinct = dict.fromkeys(tree.text for tree in bank.trees)
    half_of = {text: index % 2 for index, text in enumerate(distinct)}
    if len(half_of) < 2:
        raise HeedfulError(f"{bank.name} has one sentence, so none can be held out. Add more, or give --choose-on.")

    def half(number: int, name: str) -> Treebank:
        trees = [tree for tree in bank.trees if half_of[tree.text] == number]
        return Treebank(f"{bank.name}, split in two: {name}", bank.labels, trees)

    return half(0, "the odd sentences"), half(1, "the even sentences")
