"""Units that tell where they ran. Worker processes import them from here."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

from tabchameleon.records import Record
from tabchameleon.study.units import Unit


@dataclass(frozen=True)
class Probe(Unit):
    kind = "probe"
    number: int
    can_use_a_gpu: bool
    dies_unless: str | None = None  # a file, which it creates before it dies

    @property
    def gpu(self):
        return self.can_use_a_gpu

    @property
    def cost(self):
        return 100.0  # a batch to itself

    def compute(self, load, advance):
        if self.dies_unless and not Path(self.dies_unless).exists():
            Path(self.dies_unless).touch()
            os._exit(1)
        start = time.time()
        time.sleep(0.2)
        return Record({"gpu": os.environ.get("CUDA_VISIBLE_DEVICES"), "start": start, "end": time.time()})


@dataclass(frozen=True)
class Endless(Unit):
    kind = "endless"
    file: str  # into which it writes its process's id

    def compute(self, load, advance):
        Path(self.file).write_text(str(os.getpid()))
        time.sleep(600)


@dataclass(frozen=True)
class Threads(Unit):
    kind = "threads"

    def compute(self, load, advance):
        import torch

        return Record({"threads": torch.get_num_threads()})
