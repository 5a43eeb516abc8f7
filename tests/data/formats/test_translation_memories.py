import pytest
from corpus_samples import PAIRS, TURNED, pairs_in, save, tmx, xliff_1, xliff_2, xliff_file

from heedful.data.checks.report import health_report
from heedful.data.reading import read_corpus
from heedful.errors import HeedfulError


@pytest.mark.parametrize(
    ("segment", "text"),
    [
        ('Press <bpt i="1">&lt;b&gt;</bpt>Save<ept i="1">&lt;/b&gt;</ept> now', "Press Save now"),
        ('Press <g id="1"><mrk mtype="term">Save</mrk></g><x id="2"/> now', "Press Save now"),
        ('Press <pc id="1">Save</pc> <ph id="2"/> <hi>now</hi>', "Press Save now"),
        ('One<ph id="1" subType="xlf:lb"/>two<ph>&lt;br/&gt;</ph>three', "One two three"),
        ("\n   <![CDATA[a < b]]><!-- checked --> &amp; c\n", "a < b & c"),
        ('Size<x id="1"/>Weight:<ph id="2">{0}</ph><x/>kg (<x/>net<x/>).', "Size Weight: kg (net)."),
        ('<bpt i="1">&lt;b&gt;</bpt>S<ept i="1">&lt;/b&gt;</ept>ave', "Save"),
        ('Size<ept i="1">&lt;/td&gt;</ept><bpt i="2">&lt;td&gt;</bpt>Weight', "Size Weight"),
        ('按<x id="1"/>键', "按键"),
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


def xliff_units(*units):
    return xliff_1(xliff_file(PAIRS).replace("</body>", "".join(units) + "</body>"))


@pytest.mark.parametrize(
    ("on_unit", "on_target", "reason"),
    [
        ("", 'state="new"', "marked untranslated"),
        ("", 'state="needs-translation"', "marked untranslated"),
        ("", 'state="needs-review-translation"', "marked fuzzy"),
        ("", 'state-qualifier="mt-suggestion"', "marked fuzzy"),
        ('translate="no"', 'state="final"', "marked not to translate"),
        ('restype="x-gettext-domain-header"', "", "marked not to translate"),
        ("", 'state="translated" state-qualifier="fuzzy-match"', None),
        ('approved="no"', "", None),
    ],
)
def test_unfinished_xliff_units_are_left_out_and_reported(tmp_path, on_unit, on_target, reason):
    unit = f"<trans-unit {on_unit}><source>Cat</source><target {on_target}>Katze</target></trans-unit>"
    corpus = read_corpus(str(save(tmp_path, "a.xlf", xliff_units(unit))))
    assert (len(corpus), corpus.left_out) == ((3, {reason: 1}) if reason else (4, {}))
    if reason:
        assert f"{reason.capitalize()} (left out) 1 line 5" in " ".join(health_report(corpus).split())


def test_the_nearest_translate_attribute_decides(tmp_path):
    unit = "<trans-unit {}><source>{}</source><target>Ja</target></trans-unit>".format
    group = '<group translate="no">' + unit("", "Skip") + unit('translate="yes"', "Yes") + "</group>"
    assert pairs_in(save(tmp_path, "a.xlf", xliff_units(group))) == [*PAIRS, ("Yes", "Ja")]


def test_an_initial_segment_of_xliff_2_is_left_out(tmp_path):
    document = xliff_2(PAIRS).replace("<segment>", '<segment state="initial">', 1)
    assert pairs_in(save(tmp_path, "a.xlf", document)) == PAIRS[1:]


@pytest.mark.parametrize(
    ("second", "status", "expected"),
    [
        ('<mrk mtype="seg" mid="2">Zwei.</mrk>', "Translated", ("One. Two.", "Eins. Zwei.")),
        ('<mrk mtype="seg" mid="2">Drei.</mrk>', "Draft", ("One.", "Eins.")),
        ('<mrk mtype="seg" mid="2"/>', "", ("One.", "Eins.")),
        ("", "", ("One.", "Eins.")),
    ],
)
def test_a_partly_translated_unit_gives_only_its_translated_sentences(tmp_path, second, status, expected):
    unit = f"""<trans-unit><source>One. Two.</source>
        <seg-source><mrk mtype="seg" mid="1">One.</mrk> <mrk mtype="seg" mid="2">Two.</mrk></seg-source>
        <target><mrk mtype="seg" mid="1">Eins.</mrk> {second}</target>
        <s:seg-defs xmlns:s="urn:example"><s:seg id="2" conf="{status}"/></s:seg-defs></trans-unit>"""
    assert pairs_in(save(tmp_path, "a.sdlxliff", xliff_units(unit))) == [*PAIRS, expected]


@pytest.mark.parametrize(
    ("languages", "header", "unit", "pair"),
    [
        (("es", "pl"), "pl-PL", "", ("pl", "es")),
        (("en", "de"), "DE", "", ("de", "en")),
        (("en", "de"), "*all*", 'srclang="de"', ("de", "en")),
        (("de", "en"), "*all*", "", ("en", "de")),
    ],
)
def test_srclang_names_the_source(tmp_path, languages, header, unit, pair):
    document = tmx([{language: language for language in languages}])
    document = document.replace('srclang="en"', f'srclang="{header}"').replace("<tu>", f"<tu {unit}>")
    corpus = read_corpus(str(save(tmp_path, "a.tmx", document)))
    assert (corpus.pair, corpus.sources) == (pair, [pair[0]])


def test_tmx_units_with_neither_language_are_counted(tmp_path):
    path = save(tmp_path, "a.tmx", tmx([{"en": "Yes", "de": "Ja"}, {"fr": "Non", "it": "No"}]))
    assert read_corpus(str(path)).left_out == {"in other languages": 1}


def test_a_nul_in_xml_is_named(tmp_path):
    with pytest.raises(HeedfulError, match=r"line 2: there is a NUL"):
        pairs_in(save(tmp_path, "a.xlf", xliff_2([("A\0b", "Ja")])))
