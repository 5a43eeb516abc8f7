import pytest
from corpus_samples import PAIRS, TURNED, pairs_in, po, save, tmx, xliff_1, xliff_2, xliff_file

from heedful.data.reading import read_corpus, read_training_data
from heedful.errors import HeedfulError


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Press <bpt i="1">&lt;b&gt;</bpt>Save<ept i="1">&lt;/b&gt;</ept> now', "Press Save now"),
        ('Press <g id="1"><mrk mtype="term">Save</mrk></g><x id="2"/> now', "Press Save now"),
        ('Press <pc id="1">Save</pc> <ph id="2"/> <hi>now</hi>', "Press Save now"),
        ('One<ph id="1" subType="xlf:lb"/>two<ph>&lt;br/&gt;</ph>three', "One two three"),
        ("\n   <![CDATA[a < b]]><!-- checked --> &amp; c\n", "a < b & c"),
        ('One<cp hex="000C"/>two', "One\ftwo"),
    ],
)
def test_inline_markup_goes_and_its_text_stays(tmp_path, segment, text):
    documents = tmx([{"en": segment, "de": "Ja"}]), xliff_1(xliff_file([(segment, "Ja")])), xliff_2([(segment, "Ja")])
    for document in documents:
        assert pairs_in(save(tmp_path, "any.xml", document)) == [(text, "Ja")]


def test_a_multilingual_memory_gives_the_units_that_have_both_languages(tmp_path):
    path = save(tmp_path, "a.tmx", tmx([{"en": "Yes", "fr": "Oui"}, {"fr": "Non", "de": "Nein", "en": "No"}]))
    assert pairs_in(path) == [("No", "Nein")]
    assert pairs_in(path, pair="fr-en") == [("Oui", "Yes"), ("Non", "No")]


def test_a_memory_of_two_languages_needs_no_pair(tmp_path):
    assert read_corpus(str(save(tmp_path, "a.tmx", tmx([{"zh-CN": "是", "en-US": "Yes"}])))).pair == ("en", "zh")


@pytest.mark.parametrize("encoding", ["UTF-16", "ISO-8859-1"])
def test_an_xml_declaration_names_the_encoding(tmp_path, encoding):
    document = f'<?xml version="1.0" encoding="{encoding}"?>' + xliff_2(PAIRS)
    assert pairs_in(save(tmp_path, "a.xlf", document.encode(encoding))) == PAIRS


def test_suggestions_in_xliff_are_not_translations(tmp_path):
    unit = "<trans-unit><source>Cat</source><alt-trans><target>Hund</target></alt-trans></trans-unit></body>"
    assert pairs_in(save(tmp_path, "a.xlf", xliff_1(xliff_file(PAIRS).replace("</body>", unit)))) == PAIRS


def test_each_file_in_an_xliff_has_its_own_languages(tmp_path):
    french = xliff_file([("Yes", "Oui")], 'source-language="en" target-language="fr"')
    turned = xliff_file(TURNED, 'source-language="de" target-language="en"')
    path = save(tmp_path, "a.xlf", xliff_1(french, xliff_file(PAIRS), turned))
    assert pairs_in(path, pair="en-de") == PAIRS * 2
    with pytest.raises(HeedfulError, match=r"languages change.*--pair"):
        pairs_in(path)


@pytest.mark.parametrize("declaration", ['<!ENTITY word "dog">', '<!ENTITY word SYSTEM "{}">', ""])
def test_entities_are_refused_and_never_expanded(tmp_path, declaration):
    other = save(tmp_path, "other.txt", "dog")
    document = f"<!DOCTYPE tmx [{declaration.format(other.as_uri())}]>" + tmx([{"en": "A &word;", "de": "Ja"}])
    with pytest.raises(HeedfulError, match=r"line 2: .*word"):
        pairs_in(save(tmp_path, "a.tmx", document))


def test_broken_xml_is_refused_rather_than_read_in_part(tmp_path):
    with pytest.raises(HeedfulError, match="line 5: this is not well-formed XML"):
        pairs_in(save(tmp_path, "a.xlf", xliff_2([*PAIRS, ("Salt & pepper", "Salz")])))
    with pytest.raises(HeedfulError, match="not well-formed XML"):
        pairs_in(save(tmp_path, "a.xlf", xliff_2(PAIRS)[:-20]))


def test_xml_may_be_256_deep_and_no_deeper(tmp_path):
    def nested(depth):
        inside = depth - 5  # tmx, body, tu, tuv and seg.
        return save(tmp_path, "a.tmx", tmx([{"en": "<hi>" * inside + "Yes" + "</hi>" * inside, "de": "Ja"}]))

    assert pairs_in(nested(256)) == [("Yes", "Ja")]
    for depth in 257, 10_000:
        with pytest.raises(HeedfulError, match="limit of 256"):
            pairs_in(nested(depth))


def test_xml_line_numbers_go_past_65535(tmp_path):
    document = xliff_2(PAIRS).replace("\n", "\n" * 70_000, 1)
    assert list(read_corpus(str(save(tmp_path, "a.xlf", document))).line_numbers) == [70_001, 70_002, 70_003]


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
