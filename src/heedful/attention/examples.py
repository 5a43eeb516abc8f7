"""English captions to measure heads on when there is no other data.

A language model wrote them and marked their words, so they are model-labelled. No translator is trained on them.
"""

import re
from importlib.resources import files

from heedful.attention.maps import WORDS_AND_PUNCTUATION
from heedful.data.trees import Tree

_RELATIONS = {"S": "nsubj", "O": "obj"}  # Each depends on the word marked V.


def _tree(marked: str) -> Tree:
    marks = [mark for _, mark in re.findall(r"(\w+|\S)(?:/([SVO]))?", marked)]
    text = re.sub("/[SVO]", "", marked)
    words = [match.span() for match in WORDS_AND_PUNCTUATION.finditer(text)]
    governors = [marks.index("V") if mark in _RELATIONS else None for mark in marks]
    return Tree(text, words, governors, [_RELATIONS.get(mark, "") for mark in marks])


EXAMPLES = [_tree(line) for line in (files(__package__) / "examples.txt").read_text("utf-8").splitlines()]
