"""English captions to measure heads on when there is no other data.

A language model wrote them and marked their words, so they are model-labelled. No translator is trained on them.
"""

import re

from heedful.analysis.watching import WORDS_AND_PUNCTUATION
from heedful.corpus.trees import Tree

_RELATIONS = {"S": "nsubj", "O": "obj"}  # Each depends on the word marked V.
_MARKED = """\
A woman/S carries/V a basket/O of apples across the yard.
Two boys/S are building/V a small tower/O out of blocks.
The girl/S in the yellow coat is feeding/V some ducks/O.
An old man/S with a gray beard repairs/V a bicycle/O.
Three dogs/S chase/V a green ball/O along the beach.
A worker/S is painting/V the wall/O of a tall building.
A young man/S wearing a blue cap throws/V a stick/O into the lake.
Several children/S watch/V a clown/O in the park.
A cook/S in a white apron is cutting/V onions/O.
The brown horse/S pulls/V a wooden cart/O up the hill.
A little girl/S is eating/V a slice/O of melon.
Two women/S in long dresses are selling/V flowers/O at a market.
A man/S and his son wash/V their car/O in the sun.
A tired runner/S drinks/V water/O from a bottle.
Four musicians/S on a stage play/V their instruments/O.
A black cat/S is watching/V a bird/O through the window.
A boy/S with a red backpack climbs/V a fence/O.
Some people/S push/V a boat/O into the river.
A lady/S sitting on a bench reads/V a thick book/O.
The players/S are lifting/V a large trophy/O.
A farmer/S drives/V a tractor/O through a muddy field.
A child/S in a striped shirt is holding/V two balloons/O.
Two men/S carry/V a heavy table/O down the stairs.
A smiling woman/S is taking/V a picture/O of her friends.
A dog/S with a blue collar catches/V a toy/O.
A teacher/S shows/V a map/O to her students.
An artist/S in the street is drawing/V a portrait/O.
Five girls/S are playing/V soccer/O on wet grass.
A man/S in a dark green jacket opens/V an umbrella/O.
A baby/S touches/V the nose/O of a big dog.
A climber/S rests/V on a narrow rock above the trees.
Two friends/S are talking/V outside a small shop.
A woman/S with short hair waits/V for the train.
A white dog/S swims/V toward the shore.
The children/S are sleeping/V in the back of a car.
A man/S in a brown hat is sitting/V beside a fire.
A young couple/S dances/V under the lights.
Three workers/S in orange vests stand/V near a truck.
A boy/S is jumping/V from a wall into the sand.
A girl/S holding a kite runs/V across the field.
Many tourists/S walk/V over an old bridge.
A cyclist/S is riding/V past a row of houses.
An older woman/S in a purple sweater smiles/V at a child.
Two puppies/S play/V in the deep snow.
A man/S with glasses is looking/V at a menu.
A skier/S falls/V on a steep slope.
A small boy/S is hiding/V behind a tree.
Two girls/S in pink boots are standing/V in a puddle.
"""


def _tree(marked: str) -> Tree:
    marks = [mark for _, mark in re.findall(r"(\w+|\S)(?:/([SVO]))?", marked)]
    text = re.sub("/[SVO]", "", marked)
    words = [match.span() for match in WORDS_AND_PUNCTUATION.finditer(text)]
    governors = [marks.index("V") if mark in _RELATIONS else None for mark in marks]
    return Tree(text, words, governors, [_RELATIONS.get(mark, "") for mark in marks])


EXAMPLES = [_tree(line) for line in _MARKED.splitlines()]
