"""Pairs written for these tests, and a writer for each format."""

import csv
import io
import json
import random
from xml.sax.saxutils import escape

from heedful.data.reading import read_corpus

PAIRS = [
    ("A dog runs.", "Ein Hund läuft."),
    ("Yes, please; now.", "Ja, bitte; jetzt."),
    ("The door is open.", "Die Tür ist offen."),
]
TURNED = [(target, source) for source, target in PAIRS]


def pairs_in(spec, **options):
    corpus = read_corpus(str(spec), **options).without_empty_sides()
    return list(zip(corpus.sources, corpus.targets, strict=True))


def parallel(count, seed=0):
    """Two sides whose lengths agree about as well as those of real translations."""
    generator = random.Random(seed)
    sizes = [generator.lognormvariate(4, 0.5) for _ in range(count)]
    return ["s" * round(size) for size in sizes], ["t" * round(size * generator.gauss(1.1, 0.15)) for size in sizes]


def lines(texts):
    return "".join(text + "\n" for text in texts)


def table(rows, delimiter=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, **options).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return lines(json.dumps(record, ensure_ascii=False) for record in records)


def tmx(units):
    """Each unit maps a language to its segment's XML."""
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    body = lines(f"<tu>{''.join(variant(*item) for item in unit.items())}</tu>" for unit in units)
    return f'<tmx version="1.4"><header srclang="en"/><body>\n{body}</body></tmx>'


def xliff_file(pairs, languages='source-language="en-US" target-language="de"'):
    unit = '<trans-unit id="1"><source>{}</source><target>{}</target></trans-unit>'.format
    return f"<file {languages}><body>\n{lines(unit(*pair) for pair in pairs)}</body></file>"


def xliff_1(*files):
    return f'<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">{"".join(files)}</xliff>'


def xliff_2(pairs):
    body = lines("<segment><source>{}</source><target>{}</target></segment>".format(*pair) for pair in pairs)
    root = '<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0" srcLang="en" trgLang="de">'
    return f'{root}<file id="f"><unit id="u">\n{body}</unit></file></xliff>'


def po(pairs, header="Language: de\\n"):
    def quote(text):
        return text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")

    entries = (f'\nmsgid "{quote(source)}"\nmsgstr "{quote(target)}"' for source, target in pairs)
    return f'msgid ""\nmsgstr "{header}"\n{lines(entries)}'


def talk_xml(texts):
    segments = lines(f'<seg id="{at}"> {as_xml(text)} </seg>' for at, text in enumerate(texts, 1))
    return f"<mteval><srcset><doc>\n<title>A talk</title>\n{segments}</doc></srcset></mteval>"


def talk_tags(texts):
    return lines(["<url>about:blank</url>", "<talkid>1</talkid>", "<title>A talk</title>", *texts])


def as_xml(text):
    return escape(text, {"\r": "&#13;"})


def escaped(pairs):
    return [(as_xml(source), as_xml(target)) for source, target in pairs]


def two_sides(pattern, write, pairs):
    return {pattern.format(code): write([pair[side] for pair in pairs]) for side, code in enumerate(["en", "de"])}


# For each format: the CORPUS argument, and from pairs to the text of its files.
FORMATS = {
    "plain": lambda pairs: two_sides("plain.{}", lines, pairs),
    "train.tags.en-de": lambda pairs: two_sides("train.tags.en-de.{}", talk_tags, pairs),
    "talks": lambda pairs: two_sides("talks.{}.xml", talk_xml, pairs),
    "commas.csv": lambda pairs: {"commas.csv": table([("en", "de"), *pairs])},
    "semicolons.csv": lambda pairs: {"semicolons.csv": table([("English", "German"), *pairs], ";")},
    "raw.tsv": lambda pairs: {"raw.tsv": lines(map("\t".join, [("en", "de"), *pairs]))},
    "quoted.tsv": lambda pairs: {"quoted.tsv": table([("en", "de"), *pairs], "\t")},
    "flat.jsonl": lambda pairs: {"flat.jsonl": json_lines({"en": en, "de": de} for en, de in pairs)},
    "nested.jsonl": lambda pairs: {"nested.jsonl": json_lines({"translation": {"de": b, "en": a}} for a, b in pairs)},
    "memory.tmx": lambda pairs: {"memory.tmx": tmx({"EN-GB": en, "DE-DE": de} for en, de in escaped(pairs))},
    "old.xlf": lambda pairs: {"old.xlf": xliff_1(xliff_file(escaped(pairs)))},
    "new.xliff": lambda pairs: {"new.xliff": xliff_2(escaped(pairs))},
    "messages.po": lambda pairs: {"messages.po": po(pairs)},
}


def save(folder, name, content):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def save_as(folder, form, pairs, encode=str.encode, suffix=""):
    """Write the pairs in one of the FORMATS, and return the CORPUS argument."""
    files = FORMATS[form](pairs)
    for name, text in files.items():
        save(folder, name + suffix, encode(text))
    return folder / (form + suffix if len(files) == 1 else form)
