"""What the report says first: the tally, which claims held, and how far these models are from the paper's."""

from collections.abc import Mapping, Sequence
from typing import Any

from heedful.experiments.study.claims.shared_runs import main_run
from heedful.experiments.study.evidence import INCONCLUSIVE, MET, NOT_MET, UNDECIDED
from heedful.experiments.study.findings import listed
from heedful.experiments.study.store import StudyStore

Claims = Sequence[Mapping[str, Any]]

GROUPS = {  # Each one's heading, and a sentence on it.
    "paper": ("The paper's own claims", "The paper states these, and they are tested here on small models."),
    "target": (
        "This reproduction's targets",
        "This project set these marks for itself. The paper sets none of them, though it shows examples of diverse and "
        "syntactic heads.",
    ),
    "later": ("Later work", "These come from two papers that built on the Transformer."),
}
_HEADINGS = {MET: "Met", NOT_MET: "Not met", INCONCLUSIVE: "Inconclusive", UNDECIDED: "Not decided yet"}


def tally(claims: Claims) -> str:
    """As in "Of 3 claims, 2 are met and 1 is not met."."""
    verdicts = [claim["verdict"] for claim in claims]
    counts = {verdict: verdicts.count(verdict) for verdict in _HEADINGS if verdict in verdicts}
    parts = [f"{count} {'is' if count == 1 else 'are'} {verdict}" for verdict, count in counts.items()]
    return f"Of {len(claims)} claims, {listed(parts)}."


def by_verdict(claims: Claims) -> dict[str, str]:
    """Under a heading for each verdict, a sentence that names the claims which have it."""
    topics = {verdict: [claim["topic"] for claim in claims if claim["verdict"] == verdict] for verdict in _HEADINGS}
    return {_HEADINGS[verdict]: f"{'; '.join(own)}." for verdict, own in topics.items() if own}


def distance_from_the_paper(store: StudyStore) -> str:
    """A few sentences, with the figures of the study's main model if it has been trained."""
    sentences = [
        "The paper's base model has 65 million parameters, and learned from 4.5 million sentence pairs for 12 hours on "
        "eight GPUs."
    ]
    if run := store.together(main_run).seeds[0]:
        text = "image captions" if store.has_real_text else "made-up sentences"
        sentences.append(
            f"The main model here has {run['parameters'] / 1e6:.1f} million, and learned from {run['pairs']:,.0f} "
            f"{text} for {60 * store.budget.minutes:g} seconds."
        )
    if scores := _scores_on_the_papers_test_set(store):
        sentences.append(
            f"On the paper's test set of news, the base model scores 27.3 BLEU, and the best Transformer trained for "
            f"this study scores {max(scores):.1f}."
        )
    return " ".join([*sentences, "So a verdict here speaks of small models, and cannot overturn the paper's results."])


def _scores_on_the_papers_test_set(store: StudyStore) -> list[float]:
    """Of the Transformers that the study trained. Only a rival's key names an `arch`."""
    on_news = [key for key in store.entries if key.startswith("news ") or "corpus=news " in key]
    results = [store.entries[key].get("result", {}) for key in on_news if " arch=" not in key]
    return [result["bleu"] for result in results if "bleu" in result]
