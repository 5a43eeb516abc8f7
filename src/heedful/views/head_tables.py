"""The measurements of heads as Markdown tables, padded so that they also read well in a terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

Report = Mapping[str, Any]


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    body = list(rows)
    widths = [max(map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def head_name(head: Sequence[int]) -> str:
    return f"{head[0]}.{head[1]}"


RELATION_COLUMNS = ("Relation", "Count", "Head", "Looks from", "Accuracy", "95% interval", "Best offset", "Untrained")


def relation_rows(relations: Mapping[str, Report]) -> list[list[str]]:
    rows = []
    for name, relation in relations.items():
        scores = {name: relation} | ({"nsubj, not adjacent": relation["distant"]} if name == "nsubj" else {})
        head = [head_name(relation["head"]), relation["direction"].partition("→")[0]]
        for label, score in scores.items():
            if score:
                accuracy = [f"{score['accuracy']:.1%}", "{:.1%} to {:.1%}".format(*score["interval"])]
                others = [f"{score['baseline']:.1%} ({score['offset']:+d})", f"{score['untrained']:.1%}"]
                rows.append([label, f"{score['count']:,}", *head, *accuracy, *others])
    return rows


def syntax_text(report: Report) -> str:
    sources = (
        "{} on {name}: {sentences:,} sentences. Labels: {labels}.".format(use, **report[key])
        for use, key in (("Encoder heads chosen", "chosen_on"), ("Scored", "scored_on"))
    )
    return "\n".join(sources) + "\n\n" + table(RELATION_COLUMNS, relation_rows(report["relations"]))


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
        [f"{head['kind']}:{head_name(head['head'])}", f"{head['nll_change']:+.3f}", f"{head['bleu_change']:+.1f}"]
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
