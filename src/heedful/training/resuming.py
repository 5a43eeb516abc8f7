"""What a training command means for a folder that already holds a run: the same run, an extension, or a mistake."""

import json
from contextlib import suppress
from dataclasses import dataclass

import msgspec

from heedful.config import BUDGET_KEYS, Changes, Config, merged, with_current_keys, with_room_for_patience
from heedful.errors import HeedfulError
from heedful.runs.description import KINDS, Description, Extension
from heedful.runs.folder import BUNDLED, Run

# These may differ when a run resumes. The first two are mends for a machine's limits, which must not cost the run.
_FREE_KEYS = frozenset({"train.micro_batch_tokens", "train.kernels", "train.snapshots"})
_EXTENSION_KEYS = _FREE_KEYS | BUDGET_KEYS | {"train.patience", "train.validations"}
_INPUTS = {"corpus": "the corpus", "dev": "the validation set", "init": "--init"}


@dataclass(frozen=True)
class Request:
    """A recipe as the user asked for it: a preset's name, and changes to it."""

    preset: str
    changes: Changes
    extend: bool = False

    def text(self) -> str:
        """As run.json stores it."""
        changes = {key: str(value) for key, value in self.changes.items()}
        return json.dumps([self.preset.lower(), changes], sort_keys=True)

    @staticmethod
    def of(stored: Description) -> "Request | None":
        with suppress(KeyError, ValueError):
            preset, changes = msgspec.json.decode(stored.inputs["request"], type=tuple[str, dict[str, str]])
            return Request(preset, with_current_keys(changes))
        return None


def earlier_run(run: Run) -> Description | None:
    """The run in the folder, if a command has to agree with it.

    One that began from the bundled model and saved nothing is begun again, since that model changes between releases.
    """
    if not run.started:
        return None
    stored = run.description()
    if stored.inputs.get("init") == BUNDLED and not run.has_weights:
        return None
    return stored


def stored_recipe(run: Run, request: Request) -> Config | None:
    """The recipe of a request that repeats the run's own, or None if it has to be looked up in today's presets.

    Presets are retuned between releases. A command that names the run's preset, and leaves out none of its changes,
    therefore starts from the settings that the run stored.
    """
    if request.extend and not (run.started and run.finished):
        raise HeedfulError(
            f"--extend needs a finished run, and {run.folder} holds none. Leave it out to start or resume a run."
        )
    stored = earlier_run(run)
    if stored is None:
        return None
    first = Request.of(stored)
    changes = request.changes
    if request.extend:
        if not changes.keys() & BUDGET_KEYS:
            raise HeedfulError("--extend needs --steps N or --minutes M: how much more to train.")
        if first and request.preset.lower() not in (first.preset, "quick"):  # `quick` may only be the default.
            raise HeedfulError(f"{run.folder} was trained with --preset {first.preset}, and --extend keeps its recipe.")
        changes = {key: value for key, value in changes.items() if key not in _EXTENSION_KEYS}
    elif not first or first.preset != request.preset.lower() or first.changes.keys() - _FREE_KEYS - changes.keys():
        return None
    return Config.from_settings(merged(stored.config.settings(), changes))


def refuse_differences(run: Run, stored: Description, asked: Description, extend: bool) -> None:
    """A run is one recipe on one corpus, from its first update to its last."""
    if stored.kind != asked.kind:
        raise HeedfulError(f"{run.folder} holds {KINDS[stored.kind].what}. Choose another --out.")
    before = stored.config.settings() | {"--pair": "-".join(stored.pair)}
    now = asked.config.settings() | {"--pair": "-".join(asked.pair)}
    changed = [key for key in now if before[key] != now[key] and key not in _FREE_KEYS]
    differences = [f"{key} was {before[key]} and is now {now[key]}" for key in changed]
    for role, label in _INPUTS.items():
        if stored.inputs.get(f"{role}_digest") != asked.inputs.get(f"{role}_digest"):
            old = stored.inputs.get(role, "not given")
            new = asked.inputs.get(role, "not given")
            differences.append(f"{label} has changed" if old == new else f"{label} was {old} and is now {new}")
    if not differences:
        return
    if extend:
        mend = f"--extend needs the same data and recipe. To change them, use --init {run.folder} with another --out."
    elif run.finished and BUDGET_KEYS.intersection(changed):
        mend = "To train it for that much more, add --extend. Otherwise choose another --out."
    else:
        mend = "Repeat its command to resume it, or choose another --out."
    raise HeedfulError(f"{run.folder} holds a run with other settings: {'; '.join(differences)}. {mend}")


def stopped_extension(run: Run, stored: Description) -> Extension | None:
    """The run's last extension, unless the final weights are already its own."""
    if not (stored.extensions and run.finished):
        return None
    ending = run.ending()
    last = stored.extensions[-1]
    return last if ending is None or ending.step <= last.from_step else None


def extension_flags(extension: Extension) -> str:
    steps = extension.settings.get("train.steps")
    return f"--extend --steps {steps}" if steps else f"--extend --minutes {extension.settings['train.minutes']:g}"


def asked_extension(run: Run, stored: Description, request: Request) -> Extension:
    """The extension that the request means: the one that was stopped, or a new one."""
    stopped = stopped_extension(run, stored)
    changes = {key: value for key, value in request.changes.items() if key in _EXTENSION_KEYS}
    resumes = stopped is not None and run.has_checkpoint
    if stopped and resumes:
        config = Config.from_settings(merged(stopped.applied_to(stored.config).settings(), changes))
    else:
        config = Config.from_settings(merged(stored.config.settings() | {"train.snapshots": 0}, changes))
        config = with_room_for_patience(config, changes) if "train.patience" in changes else config
    settings = {key: value for key, value in config.settings().items() if key in _EXTENSION_KEYS}
    if stopped is None:
        return Extension(settings, *_reached(run, stored))
    if resumes and any(settings[key] != stopped.settings.get(key) for key in BUDGET_KEYS):
        raise HeedfulError(
            f"{run.folder} is in the middle of another extension. Finish it first, with {extension_flags(stopped)}, "
            "or delete the checkpoint in that folder to drop it."
        )
    return Extension(settings, stopped.from_step, stopped.from_seconds, stopped.from_tokens)


def _reached(run: Run, stored: Description) -> tuple[int, float, int]:
    """The steps, seconds and tokens of a finished run. One that was copied without its log has only the steps."""
    lines = run.metrics() or [{"step": stored.config.train.steps, "seconds": 0.0, "tokens": 0}]
    last = lines[-1]
    ending = run.ending()
    return ending.step if ending else int(last["step"]), float(last["seconds"]), int(last["tokens"])
