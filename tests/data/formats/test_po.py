import gettext
import shutil
import subprocess

import pytest
from corpus_samples import PAIRS, pairs_in, po, save

from heedful.data.reading import read_training_data
from heedful.errors import HeedfulError

HEADER = po([], "Content-Type: text/plain; charset=UTF-8\\n")
# Each is a way to write that 'Go on' is 'Geh rüber'.
SPELLINGS = [
    '#no space\nmsgid "Go on"\nmsgstr "Geh rüber"',
    'msgid "Go " "on"\nmsgstr "Geh" ""\n" rüber"',
    'msgid"Go on"msgstr"Geh rüber"',
    '  msgid\n"Go on"\n\n\tmsgstr\n"Geh rüber" # A remark with a " in it.',
    'msgid "Go\\040on"\nmsgstr "Geh r\\303\\274ber"',
    'msgid "Go on"\nmsgstr "Geh \\x72\\xc3\\274ber"',
    '#,fuzzy\nmsgid "Cat"\nmsgstr "Hund"\nmsgid "Go on"\nmsgstr "Geh rüber"',
    '#, c-format,fuzzy\n#| msgid "Dog"\nmsgid "Cat"\nmsgstr "Hund"\nmsgid "Go on"\nmsgstr "Geh rüber"',
    '#, fuzzy\n#~ msgid "Old"\n#~ msgstr "Alt"\n\nmsgid "Go on"\nmsgstr "Geh rüber"',
    '# fuzzy\n#. fuzzy\nmsgid "Go on"\nmsgstr "Geh rüber"',
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_legal_spelling_is_read(tmp_path, spelling):
    assert pairs_in(save(tmp_path, "a.po", HEADER + spelling)) == [("Go on", "Geh rüber")]


@pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs gettext's msgfmt")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_gettext_reads_those_spellings_the_same(tmp_path, spelling):
    subprocess.run(["msgfmt", save(tmp_path, "a.po", f"{HEADER}{spelling}\n"), "-o", tmp_path / "a.mo"], check=True)
    with (tmp_path / "a.mo").open("rb") as file:
        translate = gettext.GNUTranslations(file).gettext
    assert (translate("Go on"), translate("Cat"), translate("Old")) == ("Geh rüber", "Cat", "Old")


def test_contexts_and_escapes_are_read(tmp_path):
    text = HEADER + 'msgctxt "menu"\nmsgid "A\\tb\\\\n"\nmsgstr "\\"C\\"\\nd"'
    assert pairs_in(save(tmp_path, "a.po", text)) == [("A\tb\\n", '"C"\nd')]


@pytest.mark.parametrize(
    ("charset", "encoding", "target"),
    [
        ("ISO-8859-1", "latin-1", "Tür"),
        ("koi8-r", "koi8-r", "дверь"),
        ("SHIFT_JIS", "shift_jis", "表"),  # Its second byte is a backslash.
        ("CHARSET", "utf-8", "Tür"),
        ("ASCII", "utf-8", "Tür"),
        ("ISO-8859-1", "utf-8-sig", "Tür"),
    ],
)
def test_the_header_names_the_charset(tmp_path, charset, encoding, target):
    text = po([("Door", target)], f"Content-Type: text/plain; charset={charset}\\n")
    assert pairs_in(save(tmp_path, "a.po", text.encode(encoding))) == [("Door", target)]


def test_an_unknown_charset_is_refused_and_the_flag_overrules_it(tmp_path):
    path = save(tmp_path, "a.po", po(PAIRS, "Content-Type: text/plain; charset=RUNES\\n"))
    with pytest.raises(HeedfulError, match=r"RUNES.*--encoding"):
        pairs_in(path)
    assert pairs_in(path, encoding="utf-8") == PAIRS


@pytest.mark.parametrize(
    "entry",
    [
        'msgid "Yes',
        'msgid "Yes"',
        'msgstr "Ja"',
        'msgid\nmsgstr "Ja"',
        'msgid "A" msgid "B"',
        'msgid "\\377" msgstr ""',
    ],
)
def test_a_broken_entry_is_refused_with_its_line(tmp_path, entry):
    with pytest.raises(HeedfulError, match=r"a\.po, line 3: "):
        pairs_in(save(tmp_path, "a.po", HEADER + entry))


def test_fuzzy_and_obsolete_po_entries_are_not_translations(tmp_path):
    others = '\n#, fuzzy\nmsgid "Cat"\nmsgstr "Hund"\n\n#~ msgid "Old"\n#~ msgstr "Alt"\n'
    path = save(tmp_path, "a.po", po(PAIRS) + others)
    assert pairs_in(path) == PAIRS
    assert read_training_data(str(path)).left_out == {"marked fuzzy": 1}


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("n != 1", [("file", "form 0"), ("files", "form 1")]),
        ("EXPRESSION", [("file", "form 0"), ("files", "form 1")]),
        ("n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : 3", [("file", "form 1"), ("files", "form 3")]),
        ("0", [("file", "form 0")]),
    ],
)
def test_po_plurals_follow_the_rule_of_the_language(tmp_path, rule, expected):
    forms = "".join(f'msgstr[{at}] "form {at}"\n' for at in range(4))
    text = po([], f"Plural-Forms: nplurals=4; plural={rule};") + f'\nmsgid "file"\nmsgid_plural "files"\n{forms}'
    assert pairs_in(save(tmp_path, "a.po", text)) == expected


def test_a_broken_po_line_is_named(tmp_path):
    with pytest.raises(HeedfulError, match=r"a\.po, line 4: "):
        pairs_in(save(tmp_path, "a.po", po([]) + '\nmsgid "Say "no""\nmsgstr "Nein"\n'))
