"""The measurements of heads as Markdown tables, padded so that they also read well in a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table whose columns line up."""
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def head_name(head: Sequence[int]) -> str:
    """`1.0` for layer 1, head 0."""
    return f"{head[0]}.{head[1]}"


def full_name(head: Report) -> str:
    """`cross:1.0`, for an entry that has `kind` and `head`."""
    return f"{head['kind']}:{head_name(head['head'])}"


_SCORE_COLUMNS = (
    "Count",
    "Head",
    "Looks from",
    "Accuracy",
    "95% interval",
    "Best offset",
    "Best position",
    "Untrained",
)
RELATION_COLUMNS = ("Relation", *_SCORE_COLUMNS)
SUBJECT_COLUMNS = ("Subjects", *_SCORE_COLUMNS)
MINIMAL_PAIR_COLUMNS = ("Head off", "Finds subjects", "Right verb", "Change in its lead", "Change in NLL")
_SUBJECTS = ("nsubj", "sb")


def score_cells(score: Report, relation: Report) -> list[str]:
    """A score that names no head of its own is that of its relation's head. Older results have no best position."""
    chosen = score if "head" in score else relation
    low, high = score["interval"]
    position = f"{score['position_baseline']:.1%} (word {score['position'] + 1})" if "position" in score else ""
    return [
        f"{score['count']:,}",
        head_name(chosen["head"]),
        chosen["direction"].partition("→")[0],
        f"{score['accuracy']:.1%}",
        f"{low:.1%} to {high:.1%}",
        f"{score['baseline']:.1%} ({score['offset']:+d})",
        position,
        f"{score['untrained']:.1%}" if score.get("untrained") is not None else "",
    ]


def relation_rows(relations: Mapping[str, Report]) -> list[list[str]]:
    """A row for each relation, and one more for the subjects that are not next to their verb."""
    rows = []
    for name, relation in relations.items():
        rows.append([name, *score_cells(relation, relation)])
        if name in _SUBJECTS and relation["distant"]:
            rows.append([f"{name}, not adjacent", *score_cells(relation["distant"], relation)])
    return rows


def subject_rows(subject: Report) -> list[list[str]]:
    """One relation in detail."""
    other_ways = [score for direction, score in subject["directions"].items() if direction != subject["direction"]]
    scores = {
        "all": subject,
        "next to the verb": subject["adjacent"],
        "far from it": subject["distant"],
        "far, and not at the best position": subject["distant_elsewhere"],
        "far: their own best head": subject["best_distant"],
        "far, not at that position: their own": subject["best_distant_elsewhere"],
        "all: the other direction": other_ways[0] if other_ways else None,
    }
    return [[label, *score_cells(score, subject)] for label, score in scores.items() if score]


def syntax_text(report: Report) -> str:
    return _trees_used(f"{report['kind'].capitalize()} heads", report) + _relation_tables(report["relations"])


def target_syntax_text(report: Report) -> str:
    text = _trees_used("Decoder heads, at the step that writes a word,", report) + _relation_tables(report["decoder"])
    if subject := report["cross"].get("subject"):
        title = "Cross-attention from the main verb to the source's subject:"
        return f"{text}\n\n{title}\n\n{table(SUBJECT_COLUMNS, subject_rows(subject))}"
    return f"{text}\n\nTo score cross-attention too, give the trees of these sentences' sources as --trees."


def _trees_used(heads: str, report: Report) -> str:
    line = "{} on {name}: {sentences:,} sentences. Labels: {labels}."
    return line.format(f"{heads} chosen", **report["chosen_on"]) + "\n" + line.format("Scored", **report["scored_on"])


def _relation_tables(relations: Mapping[str, Report]) -> str:
    tables = [table(RELATION_COLUMNS, relation_rows(relations))] if relations else []
    tables += [table(SUBJECT_COLUMNS, subject_rows(relations[name])) for name in _SUBJECTS if name in relations]
    return "".join(f"\n\n{each}" for each in tables)


def minimal_pair_finding(report: Report) -> str:
    """One sentence on whether a head is missed more than any other."""
    needed = report["most_needed"]
    low, high = needed["interval"]
    lead = f"{needed['lead']:+.2f} nats beyond {full_name(needed['rival'])} (95% interval {low:+.2f} to {high:+.2f})"
    if needed["stands_out"]:
        return f"Switching off {full_name(needed)} costs more than switching off any other head: {lead}."
    return f"No head is clearly missed more than all the others. The likeliest, {full_name(needed)}, costs {lead}."


def subject_heads_finding(report: Report) -> str:
    """What happens when all the heads that find subjects are off at once."""
    group = report["subject_heads"]
    if group is None:
        return "No head finds the subjects of the built-in sentences clearly better than counting words does."
    names = ", ".join(map(full_name, group["heads"]))
    figures = (
        "the verb is right in {accuracy:.1%} and its lead changes by {margin_change:+.2f} nats. Without as many heads "
        "drawn at random, that is {random_accuracy:.1%} and {random_margin_change:+.2f} on average; "
        "{random_groups_missed_as_much} of {random_groups} such groups cost as much."
    )
    return f"Without all the heads that find subjects ({names}), {figures.format(**group)}"


def minimal_pair_text(report: Report) -> str:
    title = (
        "With every head, the verb agrees with its subject in {accuracy:.1%} of {pairs} minimal pairs, and the right "
        "form leads by {margin:.2f} nats.".format(**report)
    )
    lines = [
        f"{title} Verbs: {', '.join(report['verbs'])}.",
        minimal_pair_finding(report),
        subject_heads_finding(report),
    ]
    return "\n".join(lines) + "\n\n" + table(MINIMAL_PAIR_COLUMNS, map(minimal_pair_cells, report["heads"]))


def minimal_pair_cells(head: Report) -> list[str]:
    return [
        full_name(head),
        "yes" if head["finds_subject"] else "",
        f"{head['accuracy']:.1%}",
        f"{head['margin_change']:+.2f}",
        f"{head['nll_change']:+.3f}",
    ]


def profile_text(report: Report) -> str:
    header = ("Head", "Entropy", "Usual offset", "Diagonal", "Mark", "Distance", "Role")
    cells = ["{entropy:.2f}", "{offset:+d} ({offset_share:.0%})", "{diagonal:.0%}", "{mark:.0%}", "{distance:.2f}"]
    rows = (
        [f"{kind}:{head_name(profile['head'])}", *(cell.format(**profile) for cell in cells), profile["role"]]
        for kind, profiles in report["heads"].items()
        for profile in profiles
    )
    return f"Measured on {report['pairs']:,} pairs: {report['corpus']}.\n\n{table(header, rows)}"


def masking_text(report: Report) -> str:
    rows = (
        [full_name(head), f"{head['nll_change']:+.3f}", f"{head['bleu_change']:+.1f}"]
        for head in sorted(report["heads"], key=lambda head: -head["nll_change"])
    )
    title = "With every head, on {pairs:,} pairs of {corpus}: NLL {nll:.3f}, greedy BLEU {bleu:.1f}.".format(**report)
    return f"{title}\n\n{table(('Masked head', 'Change in NLL', 'Change in BLEU'), rows)}"


def pruning_caption(report: Report) -> str:
    return "Scored on {pairs:,} pairs of {corpus}; order chosen on {chosen_on}.".format(**report)


def pruning_text(report: Report) -> str:
    header = ["Heads removed", *(str(point["removed"]) for point in report["curve"])]
    row = ["Greedy BLEU", *(f"{point['bleu']:.1f}" for point in report["curve"])]
    return f"{pruning_caption(report)}\n\n{table(header, [row])}"
