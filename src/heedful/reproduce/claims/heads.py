"""What the heads of the study's own Transformer have learned to look at."""

import math

from heedful.inference.significance import Estimate
from heedful.reproduce import experiments
from heedful.reproduce.claims.shared_runs import main_run
from heedful.reproduce.evidence import Evidence, Result
from heedful.reproduce.findings import by_verdict, figures, sentence
from heedful.reproduce.store import ExperimentStore
from heedful.views.head_tables import head_name
from heedful.views.reports import shown

_RELATIONS = {"nsubj": "subject–verb", "obj": "object–verb", "amod": "adjective–noun", "det": "determiner–noun"}
_CLEAR_LEAD = 15  # Percentage points.
_CAPTIONS = {
    "highlights.png": "The sharpest head of each kind, on one sentence. Darker is more weight.",
    "encoder.png": "Every head of the encoder, on the same sentence. A row shows where one word looks.",
}


def roles(store: ExperimentStore, evidence: Evidence) -> None:
    run = main_run(store).folder
    profiles = store.measure(experiments.roles, corpus=store.corpus, run=run)
    encoder = {head_name(head["head"]): head for head in profiles.get("encoder", [])}
    offsets = {head["offset"] for head in encoder.values() if head["offset_share"] >= 0.5}
    diagonal = max((head["diagonal"] for head in profiles.get("cross", [])), default=math.nan)
    what = "Diverse: different offsets that some encoder head mostly looks at"
    diverse = evidence.check(what, len(offsets) if profiles else math.nan, "≥", 2, ".0f")
    what = "Diagonal: the most weight that a cross-attention head has near it"
    follows_diagonal = evidence.check(what, diagonal, "≥", 0.5, ".0%")
    evidence.finding = (
        f"The number of fixed offsets that encoder heads follow is {figures(diverse)} (target 2), and the most "
        f"diagonal cross-attention head has {figures(follows_diagonal)} of its weight near the diagonal (target 50%)."
    )
    cells = {"Role": "{role}", "Entropy, nats": "{entropy:.2f}", "Distance from the others, bits": "{distance:.2f}"}
    columns = {heading: [cell.format_map(head) for head in encoder.values()] for heading, cell in cells.items()}
    evidence.table("Encoder head", encoder, columns)
    for picture in store.measure(experiments.attention_examples, run=run).get("pictures", []):
        evidence.figure(picture, _CAPTIONS[picture.rpartition("-")[2]])
    evidence.notes.append("The pictures' labels are measured on other sentences than the checks, and differ a little.")


def syntax(store: ExperimentStore, evidence: Evidence) -> None:
    result = store.measure(experiments.syntax, corpus=store.corpus, run=main_run(store).folder)
    scores = {label: Result(result.get("relations", {}).get(name, {})) for name, label in _RELATIONS.items()}
    for label in ("subject–verb", "object–verb"):
        what = f"Syntactic: the {label} head, against a fixed offset"
        evidence.check(what, _accuracy(scores[label]), ">", scores[label]["baseline"], ".0%")
    over_offset = {}
    over_position = {}
    for label, score in scores.items():
        lead = _points_over(score, "baseline")
        what = f"Points over the best fixed offset, {label}"
        over_offset[label] = evidence.check(what, lead, "≥", _CLEAR_LEAD, "+.1f")
        lead = _points_over(score, "position_baseline")
        what = f"Points over the best fixed position, {label}"
        over_position[label] = evidence.check(what, lead, "≥", _CLEAR_LEAD, "+.1f")
    clauses = by_verdict(
        over_offset,
        met="an encoder head is 15 points ahead of the best fixed offset for {}",
        not_met="no encoder head is 15 points ahead of the best fixed offset for {}",
        undecided="the lead is too near 15 to tell for {}",
    )
    if any(check.has_figures for check in over_position.values()):
        leads = ", ".join(check.row()["measured"] for check in over_position.values())
        clauses.append(f"over the best fixed position, the leads of {', '.join(over_position)} are {leads}")
    else:
        clauses.append("the best fixed position was not measured")
    evidence.finding = sentence(clauses)
    add_relations(evidence, result)


def add_relations(evidence: Evidence, result: Result) -> None:
    """The table of `experiments.syntax`: the best head for each relation, and what it is held against."""
    rows = {}
    for name, relation in result.get("relations", {}).items():
        rows[_RELATIONS[name]] = Result(relation)
        if name == "nsubj" and relation["distant"]:
            rows["subject–verb, not adjacent"] = Result(relation | relation["distant"])
    scores = rows.values()
    columns = {
        "Count": [f"{score['count']:,}" for score in scores],
        "Head": [head_name(score["head"]) for score in scores],
        "Looks from": [score["direction"].partition("→")[0] for score in scores],
        "Accuracy": [f"{score['accuracy']:.1%}" for score in scores],
        "95% interval": ["{:.1%} to {:.1%}".format(*score["interval"]) for score in scores],
        "Best offset": [f"{score['baseline']:.1%} ({shown(score['offset'], '+d')})" for score in scores],
        "Best position": [shown(score["position_baseline"], ".1%") for score in scores],
        "Untrained": [f"{score['untrained']:.1%}" for score in scores],
    }
    evidence.table("Relation", rows, columns)
    if result:
        evidence.notes.append(f"The trees are {result['trees']}.")


def _accuracy(score: Result) -> Estimate:
    low, high = score.get("interval", (math.nan, math.nan))
    return Estimate(score["accuracy"], low, high)


def _points_over(score: Result, baseline: str) -> Estimate:
    return Estimate(*(100 * (share - score[baseline]) for share in _accuracy(score)))
