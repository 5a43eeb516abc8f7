"""JSON Lines: {"en": …, "de": …}, the same inside "translation", or the arrays that `corpus --dump` prints."""

import json
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from heedful.data.corpus import Corpus
from heedful.data.formats.columns import in_order, named_columns
from heedful.data.formats.direction import UNKNOWN
from heedful.data.formats.row_languages import collect_rows, find_language_columns
from heedful.data.languages import DEFAULT_PAIR, Pair
from heedful.data.limits import check_width, count_filled, survey_lines
from heedful.data.lines import decode, has_surrogate, is_blank, open_binary, read_lines
from heedful.errors import HeedfulError

Record = dict[str, object]

_SAMPLE_RECORDS = 100
_ARRAY_KEYS = ["[0]", "[1]"]
# Numbers stay as they were written, and NaN is an empty side.
_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=lambda _: None)
_EXAMPLE = 'Each line must be one object, as in {"en": "Hello.", "de": "Hallo."}.'
# How a file starts, white space apart, if it is a list of all the pairs.
_STARTS_OF_ONE_ARRAY = ("[{", '[["')


def read_json_lines(path: Path, pair: Pair | None, encoding: str | None) -> Corpus:
    """Read a pair from each line. The first lines say which keys there are."""
    _refuse_one_document(path, encoding)
    survey_lines(path, encoding, count_filled)
    records = _records(path, encoding)
    sample = list(islice(records, _SAMPLE_RECORDS))
    keys = list(dict.fromkeys(key for _, record in sample for key in record)) if sample else _ARRAY_KEYS
    check_width(len(keys), str(path))
    sample_rows = [[_string_or_nothing(record.get(key)) for key in keys] for _, record in sample]
    if keys == _ARRAY_KEYS:
        columns = in_order(0, 1, UNKNOWN, pair, path)
    elif named := named_columns(keys, pair, path, sample_rows):
        columns = named
    else:
        raise HeedfulError(
            f"{path}, line {sample[0][0]:,}: the keys are {', '.join(keys[:30]) or 'missing'}, but the pair is "
            f"{'-'.join(pair or DEFAULT_PAIR)}. Name the source's key and the target's with --pair, or rename them."
        )
    languages = find_language_columns(keys, sample_rows, columns, path)
    wanted = [columns.source, columns.target, *(languages.indices() if languages else [])]
    rows = (
        (number, {index: _text(record, keys[index], path, number) for index in wanted})
        for number, record in chain(sample, records)
    )
    return collect_rows(rows, columns, languages, pair, path)


def _refuse_one_document(path: Path, encoding: str | None) -> None:
    """Before any line is read, since a whole document may stand on one line that is over the limit."""
    if not path.is_file():
        return
    with open_binary(path) as stream:
        head = next(decode(stream, str(path), encoding or "UTF-8")).lstrip()[:1_000]
    if "".join(head.split()).startswith(_STARTS_OF_ONE_ARRAY):
        raise HeedfulError(
            f"{path} is one JSON array, but Heedful reads JSON Lines, with an object on each line. "
            "Convert it, as in: jq -c '.[]' pairs.json > pairs.jsonl"
        )
    if head.partition("\n")[0].strip() == "{":
        raise HeedfulError(
            f"{path} is indented JSON, but Heedful reads JSON Lines, with an object on each line. "
            "Convert it, as in: jq -c . pairs.json > pairs.jsonl"
        )


def _records(path: Path, encoding: str | None) -> Iterator[tuple[int, Record]]:
    """Each line's number and its object. An array of two sides has the keys in _ARRAY_KEYS."""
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
        nested = record.get("translation")
        yield number, nested if isinstance(nested, dict) else record


def _string_or_nothing(value: object) -> str:
    return value if isinstance(value, str) else ""


def _text(record: Record, key: str, path: Path, number: int) -> str:
    """The value of a key in any letter case. A key that is missing or null gives an empty side."""
    if key not in record:
        record = {name.lower(): value for name, value in record.items()}
    text = record.get(key, record.get(key.lower()))
    if text is None:
        return ""
    if not isinstance(text, str):
        raise HeedfulError(f"{path}, line {number:,}: the value of '{key}' is not a string. {_EXAMPLE}")
    if has_surrogate(text):
        raise HeedfulError(f"{path}, line {number:,}: '{key}' holds half of a \\u surrogate pair. Remove that escape.")
    return text
