"""The README's lines on speed and limits, from the benchmarks' stored results."""

from benchmarks.peers.recipes import MARKS
from benchmarks.peers.report import fastest_toolkit, time_to
from benchmarks.record import stored


def speed() -> str:
    """BLEU after a few minutes, and the race."""
    one, ten = (stored("training")[f"minutes-{minutes}"] for minutes in (1, 10))
    race = stored("peers")["race"]["2"]
    mark = MARKS[-1]
    rival, theirs = fastest_toolkit(race, mark)
    return (
        f"**Speed.** On two AMD EPYC cores, training reaches {one['bleu']:.1f} BLEU on Multi30k's test2016 in one "
        f"minute and {ten['bleu']:.1f} in ten ([one run each, cased sacreBLEU](docs/performance.md)).\n"
        f"In [a race](docs/peers.md) to {mark} BLEU on its validation set, each with its own recipe, Heedful took "
        f"{time_to(race['heedful'], mark)} and the fastest of four other toolkits, {rival}, {time_to(theirs, mark)}.\n"
    )


def limits() -> str:
    scores = stored("translating")["scores"]
    everyday, news = (scores[name]["bleu"] for name in ("tatoeba:test", "newstest2014"))
    return (
        f"**Limits.** The bundled model makes mistakes even in everyday sentences, and more in news: "
        f"[{everyday:.1f} BLEU on Tatoeba, {news:.1f} on newstest2014](src/heedful/bundled/README.md#scores).\n"
        "Translating is [slower than its own export to CTranslate2](docs/translating.md#speed). "
        "Only Linux is tested, and the code for GPUs has never been run on one.\n"
    )
