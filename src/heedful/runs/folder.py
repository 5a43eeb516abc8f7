"""The run folder. Only this file knows the names inside it; `docs/run-format.md` describes them."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from heedful.config import Config
from heedful.data.vocabulary import Vocabulary
from heedful.errors import HeedfulError
from heedful.models.build import build_model
from heedful.models.protocol import Network
from heedful.runs.safe_writes import holds_nothing, locked, replacing, write_whole, writing

FORMAT = 1
BUNDLED = "bundled"
_DESCRIPTION, _VOCABULARY, _WEIGHTS = "run.json", "vocab.model", "model.safetensors"
_CHECKPOINT, _METRICS = "checkpoint.safetensors", "metrics.jsonl"
_FAULTS_OF_A_DAMAGED_FILE = OSError, ValueError, LookupError, TypeError, AttributeError, RuntimeError


class Kind(NamedTuple):
    what: str
    use: str


KINDS = {
    "translation": Kind("a translator", "`heedful translate`"),
    "language": Kind("a language model", "`heedful lm generate` or `heedful lm evaluate`"),
    "pretraining": Kind("a pretrained encoder", "`heedful train --init` or `heedful heads --trees`"),
}


@dataclass(frozen=True)
class Description:
    """What a run was asked to do, and the little that translation needs to know of its corpus."""

    kind: str
    config: Config
    inputs: dict[str, str]  # For the corpus, the validation set and the starting model: a name, and a digest of each.
    pair: tuple[str, str] = ("", "")
    tokenised: bool = False
    longest_source: int = 0  # In pieces.
    length_ratio: float = 0.0  # Nearly every target is shorter than this times its source, plus ten pieces.


class Checkpoint(NamedTuple):
    weights: dict[str, Tensor]
    state: dict[str, Tensor]  # The optimiser's, and the sum for checkpoint averaging.
    progress: dict[str, Any]


@dataclass(frozen=True)
class Run:
    folder: Path

    @staticmethod
    def named(name: str | Path) -> "Run":
        return Run(Path(__file__).parents[1] / BUNDLED if name == BUNDLED else Path(name).expanduser())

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
            if kind not in KINDS:
                raise HeedfulError(f"{self.folder} holds a {kind} model, which this Heedful does not know. Upgrade it.")
            try:
                config = Config.from_settings(stored["settings"])
            except HeedfulError as error:
                raise ValueError(str(error).rstrip(".")) from error
            source, target = map(str, stored["pair"])
            lengths = int(stored["longest_source"]), float(stored["length_ratio"])
            return Description(
                kind, config, dict(stored["inputs"]), (source, target), bool(stored["tokenised"]), *lengths
            )

    def vocabulary(self) -> Vocabulary:
        with self._reading(_VOCABULARY) as path:
            return Vocabulary(path.read_bytes())

    def model(self, config: Config, pieces: int) -> Network:
        """With the final weights, or an unfinished run's latest."""
        if not self.finished and not self.has_checkpoint:
            raise HeedfulError(f"{self.folder} has no {_WEIGHTS} yet. Run its train command again to finish it.")
        model = build_model(config.model, pieces)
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

    def held(self) -> AbstractContextManager[object]:
        if self.started:
            self.description()  # Another program's run.json is refused before anything is written.
        elif not holds_nothing(self.folder):
            raise HeedfulError(f"{self.folder} holds something that is not a run. Choose a new or empty --out.")
        return locked(self.folder)

    def begin(self, description: Description, vocabulary: Vocabulary) -> None:
        stored = {"format": FORMAT, **asdict(description)}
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

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.folder / name
        try:
            yield path
        except (*_FAULTS_OF_A_DAMAGED_FILE, safetensors.SafetensorError) as error:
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
