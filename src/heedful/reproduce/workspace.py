"""An experiment's place in a study's folder."""

from dataclasses import dataclass, replace
from pathlib import Path

from heedful.config import Runtime
from heedful.runs.folder import BUNDLED


@dataclass(frozen=True)
class Workspace:
    """Where one experiment keeps its files, and what it computes on."""

    study: Path
    name: str
    runtime: Runtime

    @property
    def float32(self) -> Runtime:
        """For scoring, so that a score does not depend on the processor's support for bfloat16."""
        return replace(self.runtime, precision="fp32")

    @property
    def run(self) -> Path:
        """The experiment's own run folder."""
        return self.file("runs", self.name)

    def file(self, subfolder: str, name: str) -> Path:
        """A path in one of the study's subfolders, which is made if it is new."""
        (self.study / subfolder).mkdir(exist_ok=True)
        return self.study / subfolder / name

    def run_named(self, name: str) -> str | Path:
        """The model that another experiment trained, or the bundled one."""
        return name if name == BUNDLED else self.study / "runs" / name
