"""Heedful beside other translation toolkits. A measure skips the contestants that already have a saved result."""

import argparse
import json
import signal
import sys
from pathlib import Path
from typing import Any

from heedful.backend import machine as describe_machine
from heedful.errors import HeedfulError

from . import data, decode, machine, race, throughput
from .bench import Bench, BenchmarkError, progress
from .report import report
from .toolkits import PEERS

_CONTESTANTS = {
    "install": tuple(name for name, peer in PEERS.items() if peer.package),
    "throughput": throughput.CONTESTANTS,
    "race": race.CONTESTANTS,
    "decode": decode.CONTESTANTS,
    "report": (),
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    parser.add_argument("task", choices=_CONTESTANTS)
    parser.add_argument("--only", action="append", metavar="NAME", help="run this one, saved or not; may be repeated")
    parser.add_argument("--threads", type=int, help="default: all cores for the race, otherwise 1")
    parser.add_argument("--limit", type=float, default=30, metavar="MINUTES", help="of a race (default: %(default)s)")
    parser.add_argument("--work", type=Path, default=Path.home() / ".cache/heedful-peers", help="default: %(default)s")
    parser.add_argument("--results", type=Path, default=Path(__file__).parents[1] / "results/peers.json")
    args = parser.parse_args()
    if unknown := set(args.only or ()) - set(_CONTESTANTS[args.task]):
        parser.error(f"{args.task} has no {min(unknown)!r}. Choose from: {', '.join(_CONTESTANTS[args.task])}")
    if args.threads is None:
        args.threads = machine.CORES if args.task == "race" else 1
    if args.threads < 1 or not args.limit > 0:
        parser.error("--threads and --limit must be above zero")
    return args


def _load(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text("utf-8"))) if path.exists() else {"machine": describe_machine()}


def _save(path: Path, task: str, threads: int, name: str, result: dict[str, Any]) -> None:
    results = _load(path)
    results.setdefault(task, {}).setdefault(str(threads), {})[name] = result
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".part")
    draft.write_text(json.dumps(results, indent=1) + "\n", "utf-8")
    draft.replace(path)


def _measure(args: argparse.Namespace, bench: Bench, name: str) -> dict[str, Any]:
    if args.task == "race":
        return race.measure(bench, name, args.limit)
    if args.task == "decode":
        return decode.measure(bench, name, _load(args.results).get("race", {}))
    return throughput.measure(bench, name)


def _measure_all(args: argparse.Namespace, bench: Bench) -> None:
    results = _load(args.results)
    if results["machine"] != describe_machine():
        raise BenchmarkError(f"{args.results} is from another machine. Delete it, or give --results FILE.")
    data.prepare(bench.data)
    saved = results.get(args.task, {}).get(str(bench.threads), {})
    failed = []
    for name in args.only or [name for name in _CONTESTANTS[args.task] if name not in saved]:
        progress(f"{args.task}: {name}")
        try:
            _save(args.results, args.task, bench.threads, name, _measure(args, bench, name))
        except BenchmarkError as error:  # The others need not wait for the mend.
            progress(f"  {error}")
            failed.append(name)
    if failed:
        raise BenchmarkError(f"Not measured: {', '.join(failed)}.")


def main() -> None:
    args = _arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, or a frozen trainer would be left behind.
    bench = Bench(args.work.resolve(), args.threads)
    if args.task == "report":
        print(report(_load(args.results)))
    elif args.task == "install":
        for name in args.only or _CONTESTANTS["install"]:
            progress(f"install: {name}")
            bench.install(name, str(PEERS[name].package), PEERS[name].needs)
    else:
        _measure_all(args, bench)


if __name__ == "__main__":
    try:
        main()
    except (BenchmarkError, HeedfulError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped. The finished contestants are saved.")
