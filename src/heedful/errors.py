"""The one exception that means "the user can mend this"."""


class HeedfulError(Exception):
    """A mistake in the input or the surroundings. The message names the place, the cause and the mend."""
