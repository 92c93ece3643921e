"""What DVC, Prefect and MLflow add to a study with almost no work: 2 tables, 3 methods, 20 meta-steps.

    python benchmarks/overhead.py [--with-server]

Times are in units of one `import mlflow, torch, prefect`, measured before and after, so that they compare
across machines. CPU time includes every process that a run starts. The compiled kernels are cached first.
`--with-server` runs `python -m flows.pipeline`, as `make study` does, in place of `dvc repro`.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tabchameleon import telemetry
from tabchameleon.study.scaffold import create

PARAMS = """\
profile: tiny
profiles:
  tiny:
    datasets: [breast_cancer, anes96]
    methods: [pad, chameleon, logistic]
    seeds: [0, 1]
    episodes: 32
    pretrain: {{epochs: 5}}
    meta: {{steps: {steps}}}
"""


def timed(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """CPU seconds, wall seconds, and the output."""

    def cpu() -> float:
        used = resource.getrusage(resource.RUSAGE_CHILDREN)
        return used.ru_utime + used.ru_stime

    cpu_start, wall_start = cpu(), time.monotonic()
    output = subprocess.check_output(
        [sys.executable, *arguments], cwd=folder, text=True, stderr=subprocess.STDOUT
    )
    return cpu() - cpu_start, time.monotonic() - wall_start, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--with-server", action="store_true")
    command = ["-m", "flows.pipeline"] if parser.parse_args().with_server else ["-m", "dvc", "repro"]
    telemetry.switch_off()
    for name in [name for name in os.environ if name.startswith("CHAMELEON_")]:
        del os.environ[name]
    for name in ("PREFECT_API_URL", "MLFLOW_TRACKING_URI"):
        os.environ.pop(name, None)

    with tempfile.TemporaryDirectory() as scratch:
        warm, folder = Path(scratch, "warm"), Path(scratch, "study")
        for workspace in (warm, folder):
            create(workspace)
        (warm / "params.yaml").write_text(PARAMS.format(steps=1))
        for stage in ("download", "meta_train"):
            timed(warm, "-m", "tabchameleon.pipeline", stage)

        imports, runs = [timed(folder, "-c", "import mlflow, torch, prefect")], {}
        for name, steps in (("first run", 20), ("meta.steps changed", 21), ("nothing changed", 21)):
            (folder / "params.yaml").write_text(PARAMS.format(steps=steps))
            runs[name] = timed(folder, *command)
            imports.append(timed(folder, "-c", "import mlflow, torch, prefect"))

    # The fastest import, so that a slow moment does not flatter the runs.
    cpu_unit, wall_unit = min(cpu for cpu, _, _ in imports), min(wall for _, wall, _ in imports)
    print(f"One unit is {cpu_unit:.1f} s of CPU time, or {wall_unit:.1f} s of wall time.\n")
    print("| Run | CPU time | Wall time | Stages that ran |\n|---|--:|--:|---|")
    for name, (cpu, wall, output) in runs.items():
        stages = " ".join(re.findall(r"Running stage '(\w+)'", output))
        print(f"| {name} | {cpu / cpu_unit:.1f} | {wall / wall_unit:.1f} | {stages} |")


if __name__ == "__main__":
    main()
