"""JSON Lines: {"en": …, "de": …}, the same inside "translation", or the arrays that `corpus --dump` prints."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from heedful.data.corpus import Corpus, collect
from heedful.data.formats.columns import in_order, named_columns
from heedful.data.formats.direction import UNKNOWN
from heedful.data.languages import DEFAULT_PAIR, Pair
from heedful.data.limits import count_filled, survey_lines
from heedful.data.lines import is_blank, read_lines
from heedful.errors import HeedfulError

_SAMPLE_RECORDS = 100
_ARRAY_KEYS = ["[0]", "[1]"]
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=lambda _: None)
_EXAMPLE = 'Each line must be one object, as in {"en": "Hello.", "de": "Hallo."}.'


def read_json_lines(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    survey_lines(path, encoding, count_filled)
    records = _records(path, encoding)
    sample = list(islice(records, _SAMPLE_RECORDS))
    keys = list(dict.fromkeys(key for _, record in sample for key in record)) if sample else _ARRAY_KEYS
    columns = in_order(0, 1, UNKNOWN, pair, path) if keys == _ARRAY_KEYS else named_columns(keys, pair, path)
    if columns is None:
        raise HeedfulError(
            f"{path}, line {sample[0][0]:,}: the keys are {', '.join(keys[:30]) or 'missing'}, but the pair is "
            f"{'-'.join(pair or DEFAULT_PAIR)}. Name the source's key and the target's with --pair, or rename them."
        )
    source, target = keys[columns.source], keys[columns.target]
    rows = (
        (number, _text(record, source, path, number), _text(record, target, path, number))
        for number, record in chain(sample, records)
    )
    return collect(str(path), columns.pair, rows)


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, dict[str, object]]]:
    for number, line in enumerate(read_lines(path, encoding), 1):
        if is_blank(line):
            continue
        try:
            record = _DECODER.decode(line)
        except (json.JSONDecodeError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else "nested too deeply"
            raise HeedfulError(f"{path}, line {number:,}: this is not JSON ({cause}). {_EXAMPLE}") from None
        if isinstance(record, list) and len(record) == 2 and not isinstance(record[0], dict):
            record = dict(zip(_ARRAY_KEYS, record, strict=True))
        if not isinstance(record, dict):
            raise HeedfulError(f"{path}, line {number:,}: this is not a JSON object. {_EXAMPLE}")
        yield number, nested if isinstance(nested := record.get("translation"), dict) else record


def _text(record: dict[str, object], key: str, path: Path, number: int) -> str:
    if key not in record:
        record = {name.lower(): value for name, value in record.items()}
    text = record.get(key, record.get(key.lower()))
    if text is None:
        return ""
    if not isinstance(text, str):
        raise HeedfulError(f"{path}, line {number:,}: the value of '{key}' is not a string. {_EXAMPLE}")
    if _SURROGATE.search(text):
        raise HeedfulError(f"{path}, line {number:,}: '{key}' holds half of a \\u surrogate pair. Remove that escape.")
    return text
