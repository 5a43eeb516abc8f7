"""What the heads of the study's Transformers, and of the bundled one, have learned to look at."""

import math

from heedful.experiments.store import Result
from heedful.experiments.study import experiments
from heedful.experiments.study.claims.shared_runs import LONG_RUN, long_run, plain_run
from heedful.experiments.study.evidence import MET, NOT_MET, Check, Evidence
from heedful.experiments.study.store import StudyStore
from heedful.runs.folder import BUNDLED, Run
from heedful.scoring.significance import Estimate
from heedful.views.head_tables import head_name
from heedful.views.reports import shown

_RELATIONS = {"nsubj": "subject–verb", "obj": "object–verb", "amod": "adjective–noun", "det": "determiner–noun"}
_SUBJECT_PLACES = {"decoder": "verb–subject in the decoder", "cross": "German verb–English subject"}
_CLEAR_LEAD = 15  # Percentage points.
_CAPTIONS = {
    "highlights.png": "The sharpest head of each kind, on one sentence. Darker is more weight.",
    "encoder.png": "Every head of the encoder, on the same sentence. A row shows where one word looks.",
}


def _profiles(store: StudyStore) -> tuple[Result, Result]:
    run = plain_run(store).folder
    profiles = store.measure(experiments.roles, corpus=store.corpus, run=run)
    return profiles, store.measure(experiments.attention_examples, run=run)


def roles(store: StudyStore, evidence: Evidence) -> None:
    """Whether encoder heads differ in the offset that they follow, and a cross-attention head follows the diagonal."""
    profiles, examples = store.together(_profiles)
    encoder = {head_name(head["head"]): head for head in profiles.get("encoder", [])}
    offsets = {head["offset"] for head in encoder.values() if head["offset_share"] >= 0.5}
    diagonal = max((head["diagonal"] for head in profiles.get("cross", [])), default=math.nan)
    what = "Diverse: different offsets that some encoder head mostly looks at"
    diverse = evidence.check(what, len(offsets) if profiles else math.nan, "≥", 2, ".0f")
    what = "Diagonal: the most weight that a cross-attention head has near it"
    follows_diagonal = evidence.check(what, diagonal, "≥", 0.5, ".0%")
    plural = "" if len(offsets) == 1 else "s"
    evidence.finding = (
        f"the encoder's heads follow {diverse.figure} fixed offset{plural}, such as “the previous word”, and one head "
        f"puts {follows_diagonal.figure} of its attention near the diagonal between source and translation"
    )
    # Any run decides the diagonal, which forms early. On a slow machine a quick one ends before the offsets form.
    evidence.too_short = diverse.verdict == NOT_MET and follows_diagonal.verdict == MET
    cells = {"Role": "{role}", "Entropy": "{entropy:.2f}", "Distance from the others, bits": "{distance:.2f}"}
    columns = {heading: [cell.format_map(head) for head in encoder.values()] for heading, cell in cells.items()}
    evidence.table("Encoder layer.head", encoder, columns)
    for picture in examples.get("pictures", []):
        evidence.figure(picture, _CAPTIONS[picture.rpartition("-")[2]])
    evidence.notes.append("The pictures' labels are measured on other sentences than the checks, and differ a little.")


def _short_run(store: StudyStore) -> Result:
    return store.measure(experiments.syntax, corpus=store.corpus, run=plain_run(store).folder)


def _long_run(store: StudyStore) -> Result:
    run = long_run(store).folder
    result = store.measure(experiments.syntax, corpus=store.corpus, run=run)
    # Not everyone has the German trees, so a study is complete without them.
    if store.has_real_text and (subjects := store.aside().measure(experiments.subject_heads, run=run)):
        result["subjects"] = subjects
    return result


def syntax(store: StudyStore, evidence: Evidence) -> None:
    """Whether the best head for each relation beats counting words. A full study's short run does not count."""
    full = store.budget.full
    leads = {}
    if full:
        leads["the caption model"] = _add_model(evidence, "the caption model", store.together(_long_run), LONG_RUN)
    if full and store.has_real_text:
        leads["the bundled one"] = _add_bundled(store, evidence)
    short = _add_model(evidence, "a short run", store.together(_short_run), counts=not full)
    leads = {model: checks for model, checks in leads.items() if checks[0].has_figures} or {"a short run": short}

    passed = [check.verdict == MET for checks in leads.values() for check in checks]
    links = "all" if all(passed) else "only some" if any(passed) else "no"
    subjects = " and ".join(f"{checks[0].figure} in {model}" for model, checks in leads.items())
    evidence.finding = (
        f"{links} grammatical links have a head {_CLEAR_LEAD} points better than guessing by position. For "
        f"subject–verb, the lead is {subjects}"
    )


def _add_bundled(store: StudyStore, evidence: Evidence) -> list[Check]:
    weights, entry = store.of_the_bundled_model(experiments.bundled_syntax, corpus=store.corpus)
    result = Result(entry.get("result", {}))
    for name, picture in zip(result.get("relations", {}), result.get("pictures", []), strict=True):
        looks_from = result["relations"][name]["direction"].partition("→")[0]
        row, column = _RELATIONS[name].split("–")[:: 1 if looks_from == "dependent" else -1]
        caption = f"Each {row}'s row should be darkest at its {column}."
        evidence.figure(picture, f"The bundled model's best {_RELATIONS[name]} head. {caption}")
    if weights not in ("", Run.named(BUNDLED).weights_digest()):
        evidence.notes.append("The bundled model that was scored is that of another release.")
    return _add_model(evidence, "the bundled model", result, f"weights `{weights}`")


def _add_model(evidence: Evidence, model: str, result: Result, detail: str = "", counts: bool = True) -> list[Check]:
    """Add a check for each relation, subject–verb first, and the model's table."""
    add_relations(evidence, f"{model.capitalize()}{f' ({detail})' if detail else ''}", result)
    checks = []
    for label, score in _by_relation(result).items():
        low, high = score.get("interval", (math.nan, math.nan))
        lead = Estimate(*(100 * (share - _by_counting(score)) for share in (score["accuracy"], low, high)))
        what = f"{label[0].upper()}{label[1:]}, in {model}: points ahead of counting words"
        checks.append(evidence.check(what, lead, "≥", _CLEAR_LEAD, "+.1f", counts=counts))
    return checks


def add_relations(evidence: Evidence, heading: str, result: Result) -> None:
    """The table of `experiments.syntax`: the best head for each relation, and what it is held against."""
    if not result:
        return
    scores = {label: score for label, score in _by_relation(result).items() if score}
    if (subject := scores.get("subject–verb")) and subject["distant"]:
        scores["subject–verb, only where apart"] = Result(subject | subject["distant"])
    columns = {
        "Best head": [f"{score['accuracy']:.1%} (head {head_name(score['head'])})" for score in scores.values()],
        "Counting words": [f"{_by_counting(score):.1%}" for score in scores.values()],
        "Untrained model": [shown(score["untrained"], ".1%") for score in scores.values()],
    }
    evidence.table(heading, [f"{label} ({score['count']:,} links)" for label, score in scores.items()], columns)
    notes = [f"The trees are {result['trees']}."]
    if not any("position_baseline" in score for score in scores.values()):
        notes.append("In these results, counting words means only the best fixed offset.")
    evidence.notes += [note for note in notes if note not in evidence.notes]


def _by_relation(result: Result) -> dict[str, Result]:
    encoder = {label: Result(result.get("relations", {}).get(name, {})) for name, label in _RELATIONS.items()}
    subjects = result.get("subjects", {})
    return encoder | {label: Result(subjects[kind]) for kind, label in _SUBJECT_PLACES.items() if kind in subjects}


def _by_counting(score: Result) -> float:
    """The accuracy of the better guess that needs no grammar: one fixed offset, or one fixed position."""
    return float(max(score["baseline"], score.get("position_baseline", 0)))
