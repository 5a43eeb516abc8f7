"""`python -m benchmarks.bundled.install RUN` makes a finished run the package's model."""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.bundled.corpus import REAL_PARTS
from heedful.config import Runtime
from heedful.runs.folder import BUNDLED, Run
from heedful.runs.loaded import LoadedModel

_TAUGHT = "English news and phrases, translated by t5-small"


def install(run: Run, length_penalty: float, package: Run) -> None:
    """The weights are rounded to float16. The text is named by its sources, so that `evaluate` can recognise them."""
    ending = run.ending()
    trained = LoadedModel.load(run.folder, Runtime(device="cpu"))
    sources = [name for names in REAL_PARTS.values() for name in names]
    description = trained.description.with_inputs({"corpus": " + ".join([*sources, _TAUGHT])})
    search = replace(description.config.search, length_penalty=length_penalty)
    package.begin(replace(description, config=replace(description.config, search=search)), trained.vocabulary)
    package.finish({name: tensor.half() for name, tensor in trained.model.state_dict().items()}, ending)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--length-penalty", type=float, required=True, help="as chosen on the validation sets")
    arguments = parser.parse_args()
    install(Run(arguments.run), arguments.length_penalty, Run.named(BUNDLED))


if __name__ == "__main__":
    main()
