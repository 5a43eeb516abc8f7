"""`heedful serve`: the live explorer and LibreTranslate's protocol, over HTTP.

A request passes `guards`, is read by a route in `explorer` or `libretranslate`, and waits in `queue` for its model.
"""
