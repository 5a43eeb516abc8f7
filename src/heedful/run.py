"""The run folder. Only this file knows the names inside it; `docs/run-format.md` describes them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from heedful.atomic import PARTIAL, replacing, write_whole, writing
from heedful.config import Config
from heedful.errors import HeedfulError
from heedful.models.transformer import Transformer
from heedful.vocabulary import Vocabulary

FORMAT = 1
BUNDLED = "bundled"
_DESCRIPTION, _VOCABULARY, _WEIGHTS = "run.json", "vocab.model", "model.safetensors"
_CHECKPOINT, _METRICS, _LOCK = "checkpoint.safetensors", "metrics.jsonl", ".lock"


@dataclass(frozen=True)
class Description:
    """What a run was asked to do, and the little that translation needs to know of its corpus."""

    config: Config
    pair: tuple[str, str]
    tokenised: bool
    inputs: dict[str, str]  # For the corpus, the validation set and the starting model: a name, and a digest of each.
    longest_source: int  # In pieces.
    length_ratio: float  # Nearly every target is shorter than this times its source, plus ten pieces.


class Checkpoint(NamedTuple):
    weights: dict[str, Tensor]
    state: dict[str, Tensor]  # The optimiser's, and the sum for checkpoint averaging.
    progress: dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path

    @staticmethod
    def named(name: str | Path) -> "Run":
        return Run(Path(__file__).with_name(BUNDLED) if name == BUNDLED else Path(name).expanduser())

    @property
    def started(self) -> bool:
        return (self.folder / _DESCRIPTION).is_file()

    @property
    def finished(self) -> bool:
        return (self.folder / _WEIGHTS).is_file()

    @property
    def has_checkpoint(self) -> bool:
        return (self.folder / _CHECKPOINT).exists()

    @property
    def curve(self) -> Path:
        return self.folder / "curve.png"

    @property
    def samples(self) -> Path:
        return self.folder / "samples.txt"

    def description(self) -> Description:
        if not self.started:
            raise HeedfulError(f"{self.folder} is not a run: it has no {_DESCRIPTION}. Name a folder that train wrote.")
        with self._reading(_DESCRIPTION) as path:
            stored = json.loads(path.read_bytes())
            version, kind = stored["format"], stored["kind"]
            if version > FORMAT:
                raise HeedfulError(
                    f"{self.folder} has run format {version}, from a newer Heedful; this one reads up to {FORMAT}. "
                    "Upgrade Heedful."
                )
            if kind != "translation":
                raise HeedfulError(f"{self.folder} holds a {kind} model, not a translator. Name another run.")
            try:
                config = Config.from_settings(stored["settings"])
            except HeedfulError as error:
                raise ValueError(str(error).rstrip(".")) from error
            source, target = map(str, stored["pair"])
            lengths = int(stored["longest_source"]), float(stored["length_ratio"])
            return Description(config, (source, target), bool(stored["tokenised"]), dict(stored["inputs"]), *lengths)

    def vocabulary(self) -> Vocabulary:
        with self._reading(_VOCABULARY) as path:
            return Vocabulary(path.read_bytes())

    def model(self, config: Config, pieces: int) -> Transformer:
        """With the final weights, or an unfinished run's latest."""
        if not self.finished and not self.has_checkpoint:
            raise HeedfulError(f"{self.folder} has no {_WEIGHTS} yet. Run its train command again to finish it.")
        model = Transformer(config.model, pieces)
        with self._reading(_WEIGHTS if self.finished else _CHECKPOINT) as path:
            weights = safetensors.torch.load(path.read_bytes()) if self.finished else _read_checkpoint(path).weights
            if _shapes(weights) != _shapes(model.state_dict()):
                raise ValueError(f"its tensors do not fit {_DESCRIPTION} and {_VOCABULARY}")
            model.load_state_dict(weights)
        return model

    def checkpoint(self) -> Checkpoint:
        with self._reading(_CHECKPOINT) as path:
            return _read_checkpoint(path)

    def metrics(self) -> list[dict[str, float]]:
        """Lines that a kill or a power cut has spoiled are left out: they must not stop a run from resuming."""
        lines = []
        with self._reading(_METRICS) as path:
            for line in path.read_bytes().splitlines() if path.exists() else []:
                with suppress(ValueError):
                    lines.append(json.loads(line))
        return lines

    @contextmanager
    def held(self) -> Iterator[None]:
        """Make the folder, and keep other trainers out of it."""
        import filelock

        with writing(self.folder):
            if self.started:
                self.description()  # Another program's run.json is refused before anything is written.
            elif self.folder.exists() and not self._holds_only_leftovers():
                raise HeedfulError(f"{self.folder} holds something that is not a run. Choose a new or empty --out.")
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock = filelock.FileLock(self.folder / _LOCK).acquire(blocking=False)
            except filelock.Timeout:
                raise HeedfulError(f"Another process is training in {self.folder}. Wait for it, or stop it.") from None
        with lock:
            yield

    def begin(self, description: Description, vocabulary: Vocabulary) -> None:
        stored = {"format": FORMAT, "kind": "translation", **asdict(description)}
        del stored["config"]
        stored["settings"] = description.config.settings()
        write_whole(self.folder / _DESCRIPTION, json.dumps(stored, indent=2).encode() + b"\n")
        write_whole(self.folder / _VOCABULARY, vocabulary.serialised)

    def log(self, line: Mapping[str, float]) -> None:
        with writing(self.folder / _METRICS), (self.folder / _METRICS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")

    def cut_metrics(self, last_step: int) -> None:
        kept = "".join(json.dumps(line) + "\n" for line in self.metrics() if line["step"] <= last_step)
        write_whole(self.folder / _METRICS, kept.encode())

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        tensors = {f"weights/{name}": tensor for name, tensor in checkpoint.weights.items()}
        tensors |= {f"state/{name}": tensor for name, tensor in checkpoint.state.items()}
        _save(self.folder / _CHECKPOINT, tensors, {"progress": json.dumps(checkpoint.progress)})

    def finish(self, weights: Mapping[str, Tensor]) -> None:
        _save(self.folder / _WEIGHTS, weights, None)
        (self.folder / _CHECKPOINT).unlink(missing_ok=True)

    def _holds_only_leftovers(self) -> bool:
        return self.folder.is_dir() and all(
            path.name == _LOCK or path.name.endswith(PARTIAL) for path in self.folder.iterdir()
        )

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.folder / name
        try:
            yield path
        except (
            OSError,
            ValueError,
            LookupError,
            TypeError,
            AttributeError,
            RuntimeError,
            safetensors.SafetensorError,
        ) as error:
            cause = getattr(error, "strerror", None) or (f"it lacks {error}" if type(error) is KeyError else error)
            mend = "Delete it to train from the start" if name == _CHECKPOINT else "Train again into a new folder"
            raise HeedfulError(f"{path} is damaged or unreadable ({cause}). {mend}, or restore it.") from error


def _shapes(tensors: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}


def _save(path: Path, tensors: Mapping[str, Tensor], metadata: dict[str, str] | None) -> None:
    """Straight to the file: a copy in memory of the base model's checkpoint would take gigabytes."""
    with replacing(path) as partial:
        try:
            safetensors.torch.save_file({name: tensor.cpu() for name, tensor in tensors.items()}, partial, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(error) from error


def _read_checkpoint(path: Path) -> Checkpoint:
    with safetensors.safe_open(path, "pt") as file:
        parts: dict[str, dict[str, Tensor]] = {"weights": {}, "state": {}}
        for key in file.keys():  # noqa: SIM118
            part, name = key.split("/")
            parts[part][name] = file.get_tensor(key).clone()  # A mapped file could not be replaced on Windows.
        return Checkpoint(parts["weights"], parts["state"], json.loads(file.metadata()["progress"]))
