"""Damage good files at random, and check that each is read or refused, quickly and without a traceback.

    python -m benchmarks.fuzz_readers --cases 20000
    python -m benchmarks.fuzz_readers --patterns

The tests run the first few hundred of the same cases. `--patterns` instead tries every regular expression that
Heedful's modules hold on long runs of the same characters, where a pattern that backtracks takes quadratic time.
The time limit is in processor time, so a busy machine changes nothing. It needs a Unix timer.
"""

import argparse
import ast
import importlib
import logging
import pkgutil
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path

import regex

import heedful
from heedful.data.checks.report import health_report
from heedful.data.reading import read_corpus
from heedful.data.trees import read_trees
from heedful.errors import HeedfulError, log

SECONDS_A_CASE = 3.0
_LONGEST_RUN = 100_000  # Bytes. Anything quadratic in this would take far longer than the limit.

_UNIT = '<trans-unit id="1"><source>A <g>dog</g><x/>runs.</source><target state="final">Ein Hund.</target></trans-unit>'
_SEGMENTED = (
    '<trans-unit><source>A. B.</source><seg-source><mrk mtype="seg" mid="1">A.</mrk><mrk mtype="seg" mid="2">B.</mrk>'
    '</seg-source><target><mrk mtype="seg" mid="1">C.</mrk></target></trans-unit>'
)
SAMPLES = {
    "header.csv": 'Phrases\nid,English,Deutsch\n1,"Yes, ""now"".","Ja,\njetzt."\n2,The door.,Die Tür.\n',
    "languages.csv": "src_lang;tgt_lang;text;translation;source\nen;de;Yes.;Ja.;web\nde;en;Tür.;Door.;web\n",
    "guarded.csv": "sep=,\nen,de,apostrophe added to\n'=1,Eins,en\nTwo,Zwei,\n",
    "plain.tsv": '"Stop!"\tHalt!\n"One\ntwo"\t"Eins ""zwei"""\nThe door.\tDie Tür.\n',
    "bare.txt": "1\teng\tA dog.\tdeu\tEin Hund.\n2\tdeu\tDie Tür.\teng\tThe door.\n",
    "keys.jsonl": '{"id": 1, "en": "Yes.", "de": "T\\u00fcr"}\n{"translation": {"en": "No.", "de": "Nein."}}\n',
    "arrays.jsonl": '["Yes.", "Ja."]\n["The door.", "Die Tür."]\n',
    "messages.po": (
        'msgid ""\nmsgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"\n'
        '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n#, fuzzy\nmsgid "Cat"\nmsgstr "Hund"\n\n'
        'msgctxt "a"\nmsgid "door"\nmsgid_plural "doors"\nmsgstr[0] "T\\303\\274r"\nmsgstr[1] "Türen"\n'
    ),
    "memory.tmx": (
        '<tmx><header srclang="de"/><body>\n<tu><tuv xml:lang="en"><seg>A<ph>&lt;br/&gt;</ph>door</seg></tuv>\n'
        '<tuv xml:lang="de"><seg>Eine <hi>Tür</hi></seg></tuv></tu>\n</body></tmx>'
    ),
    "old.xlf": f'<xliff><file source-language="en" target-language="de">\n{_UNIT}\n{_SEGMENTED}\n</file></xliff>',
    "new.xlf": (
        '<xliff srcLang="en" trgLang="de"><file><unit><segment state="final"><source>A<cp hex="000C"/>b</source>'
        "<target>Tür</target></segment></unit></file></xliff>"
    ),
    "train.tags.en": "<title>A talk</title>\nA dog runs.\nThe door.\n",
    "trees.conllu": "# text = Dogs run\n1\tDogs\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\trun\t_\tVERB\t_\t_\t0\troot\t_\t_\n",
}
_MARKS = [*"\"'\t\n\r ,;|\\#<>&[]{}()-_.:=?0a\0\ufeff日", '""', " ||| ", "en", "de", "<g>", "<x/>", "\\x", "\\ud800"]


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise in the block once it has used this much processor time."""

    def stop(*_: object) -> None:
        raise AssertionError(f"It took more than {seconds} s.")

    before = signal.signal(signal.SIGPROF, stop)
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def damaged(content: bytes, generator: random.Random) -> bytes:
    """The content with a few stretches cut out, replaced or moved. One time in ten, something is repeated at length."""
    for _ in range(generator.randint(1, 3)):
        start = generator.randint(0, len(content))
        stop = start + generator.choice([0, 0, 1, 2, 10, 40])
        elsewhere = generator.randint(0, len(content))
        marks = "".join(generator.choices(_MARKS, k=generator.randint(1, 2))).encode()
        new = generator.choice([b"", marks, marks, generator.randbytes(1), content[elsewhere : elsewhere + 20]])
        content = content[:start] + new + content[stop:]
    if generator.random() < 0.1:
        start = generator.randint(0, len(content))
        repeated = generator.choice([marks, content[start : start + generator.choice([1, 3, 30])] or marks])
        content = content[:start] + repeated * (_LONGEST_RUN // len(repeated)) + content[start:]
    return content


def run_case(seed: int, folder: Path) -> str:
    """Read one damaged file: 'read' or 'refused'. Any other outcome raises."""
    generator = random.Random(seed)
    name = list(SAMPLES)[seed % len(SAMPLES)]
    path = folder / name
    path.write_bytes(damaged(SAMPLES[name].encode(), generator))
    if name == "train.tags.en":
        path.with_suffix(".de").write_text("Ein Hund rennt.\nDie Tür.\n", "utf-8")
        path = path.with_suffix("")
    try:
        with time_limit(SECONDS_A_CASE):
            if path.suffix == ".conllu":
                read_trees(path)
            else:
                corpus = read_corpus(str(path), pair=generator.choice([None, "en-de", "de-en"]))
                "".join([health_report(corpus), *corpus.sources, *corpus.targets]).encode()
    except HeedfulError:
        return "refused"
    return "read"


def fuzz(cases: int) -> int:
    """Run the cases from seed 0, print each failure and the counts, and return the number of failures."""
    outcomes: Counter[str] = Counter()
    slowest = (0.0, 0)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(cases):
            start = time.process_time()
            try:
                outcomes[run_case(seed, Path(folder))] += 1
            except Exception as error:
                outcomes["failed"] += 1
                print(f"Seed {seed}, {list(SAMPLES)[seed % len(SAMPLES)]}: {error!r:.200}", flush=True)
            slowest = max(slowest, (time.process_time() - start, seed))
    print(f"{dict(outcomes)}; the slowest, seed {slowest[1]}, took {slowest[0]:.2f} s")
    return outcomes["failed"]


def patterns() -> Iterator[tuple[str, re.Pattern[str], str]]:
    """Each pattern that a module holds by name or gives to `re` as a literal: its place, itself, and how it is used."""
    for found in pkgutil.walk_packages(heedful.__path__, "heedful."):
        if found.name.endswith("__main__"):
            continue
        module = importlib.import_module(found.name)
        for name, table in vars(module).items():
            if isinstance(table, dict):  # Its keys may be patterns, each of which is tried on a whole line.
                yield from ((f"{found.name}.{name}", key, "fullmatch") for key in table if isinstance(key, re.Pattern))
        for call in ast.walk(ast.parse(Path(str(module.__file__)).read_text("utf-8"))):
            if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)):
                continue
            owner = ast.unparse(call.func.value)
            pattern = vars(module).get(owner)
            if owner == "re" and call.args and isinstance(call.args[0], ast.Constant) and call.func.attr != "compile":
                pattern = re.compile(call.args[0].value)
            if isinstance(pattern, re.Pattern | regex.Pattern):
                method = call.func.attr if call.func.attr in ("match", "fullmatch") else "findall"
                yield f"{found.name}:{call.lineno}", pattern, method


def try_patterns() -> int:
    """Print each pattern that is slow on some run of characters, and return how many there are."""
    slow = 0
    found = list(patterns())
    for place, pattern, method in found:
        words = re.findall(r"(?<!\\)[a-z]{3,}", pattern.pattern)[:3]
        starts = ["", "a", "#", '{"a":', *(f"# {word} =" for word in words)]
        marks = {*' a1"(', *re.sub(r"[\w\\]", "", pattern.pattern)[:40]}
        runs = {*marks, " ||| "} | {mark + other for mark in marks for other in " a"}
        for start, run in product(starts, sorted(runs)):
            try:
                with time_limit(0.25):
                    getattr(pattern, method)(start + run * 20_000 + "\n\t\x01")
            except AssertionError:
                print(f"{place}: slow on {start!r} and many of {run!r}")
                slow += 1
                break
    print(f"{slow} of {len(found)} uses of a pattern are slow")
    return slow


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=20_000)
    parser.add_argument("--patterns", action="store_true")
    arguments = parser.parse_args()
    log.setLevel(logging.ERROR)
    sys.exit(bool(try_patterns() if arguments.patterns else fuzz(arguments.cases)))
