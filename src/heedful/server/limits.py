"""How much one request may ask for. docs/serving.md lists these."""

from heedful.errors import HeedfulError

MAX_CHARACTERS = 10_000  # In all the texts of one request.
MAX_BODY_BYTES = 128 * 1024  # Room for that much text even if every character is escaped, in twelve bytes.
MAX_TEXTS = 1_000  # In one list to translate.
MAX_ALTERNATIVES = 7  # Each widens the beam.
MAX_WAITING = 128  # Requests in the queue.


def check_characters(count: int) -> None:
    if count > MAX_CHARACTERS:
        raise HeedfulError(
            f"The request has {count:,} characters of text, over the limit of {MAX_CHARACTERS:,}. Send it in parts."
        )
