"""Choosing where torch runs."""

import os
import warnings
from pathlib import Path

from tabchameleon.errors import InputError
from tabchameleon.study.versions import versions

NO_GPU = "torch finds no GPU here"


def device_clues() -> dict[str, object]:
    """What decides the best device, found without the seconds that importing torch takes."""
    names = ("CHAMELEON_POOLS", "CHAMELEON_DASK_SCHEDULER", "CUDA_VISIBLE_DEVICES")
    machine = {"driver": Path("/dev/nvidiactl").exists(), "torch": versions().get("torch")}
    return {**{name: os.environ.get(name, "") for name in names}, **machine}


def best_device(wanted: str = "auto") -> str:
    """On this machine."""
    if wanted == "cpu":
        return "cpu"
    problem = _why_no_cuda()
    if problem and wanted == "cuda":
        raise InputError(f"The device is set to cuda, but {problem}. Use auto or cpu.")
    if problem and problem != NO_GPU:
        advice = "Once that is mended, `dvc repro --force` asks again."
        warnings.warn(f"The study runs on the CPU, because {problem}. {advice}", stacklevel=1)
    return "cpu" if problem else "cuda"


def _why_no_cuda() -> str | None:
    import torch

    if not torch.cuda.is_available():
        return NO_GPU
    try:  # a build of torch can find a GPU that is too old for its kernels
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).strip().partition("\n")[0]
        taken = "out of memory" in cause or "busy or unavailable" in cause
        return (
            f"{'the GPU is full or busy' if taken else 'this build of torch cannot run on the GPU'} ({cause})"
        )
    return None


def visible_gpus() -> list[str]:
    """For each GPU that this process sees, the value of CUDA_VISIBLE_DEVICES that selects it alone."""
    import torch

    count, listed = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return [name.strip() for name in listed.split(",")][:count] if listed else list(map(str, range(count)))
