"""The layouts in which images are NumPy arrays: a file for each split, or one for all."""

import re
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.target_models.images.files import SPLITS, ImageClasses, squared

IMAGES, LABELS = ("images", "features"), ("labels", "targets")
"""The usual names of the arrays."""


def read_split_arrays(folder: Path, side: int, bgr: bool) -> dict[str, ImageClasses]:
    """Such as train.npz, or train_images.npz beside train_labels.npz."""
    paths = {split: _split_files(folder, split) for split in SPLITS}
    return {
        split: from_arrays(_array(files[0], IMAGES), _array(files[1], LABELS), side, bgr, str(files[0]))
        for split, files in paths.items()
    }


def read_divided(path: Path, side: int, bgr: bool) -> dict[str, ImageClasses]:
    """One file, whose array `class_split` gives the split of each label from 0 up."""
    images, labels, splits = (_array(path, names) for names in (IMAGES, LABELS, ("class_split",)))
    _check(images, labels, str(path))
    if labels.dtype.kind not in "iu" or labels.min() < 0 or labels.max() >= splits.size:
        raise InputError(
            f"In {path} each label must be a position in `class_split`, from 0 to {splits.size - 1}."
        )
    kept = {split: np.isin(splits.ravel().astype(str)[labels], names) for split, names in SPLITS.items()}
    return {
        split: from_arrays(images[rows], labels[rows], side, bgr, f"the {split} split of {path}")
        for split, rows in kept.items()
    }


def from_arrays(images: Array, labels: Array, side: int, bgr: bool, where: str) -> ImageClasses:
    _check(images, labels, where)
    if images.ndim == 4 and images.shape[3] not in (1, 3):
        images = images.transpose(0, 2, 3, 1)
    if images.ndim == 4:
        images = images[..., 0] if images.shape[3] == 1 else images[..., ::-1] if bgr else images
    classes, sizes = np.unique(labels, return_counts=True)
    resized = np.empty((len(images), side, side, 3), np.uint8)
    for row, source in enumerate(np.argsort(labels, kind="stable")):
        resized[row] = squared(Image.fromarray(images[source]), side)
    return ImageClasses(resized, sizes.astype(np.int64), tuple(map(str, classes)))


def refuse_pickles(paths: list[Path]) -> None:
    for path in paths:
        if path.suffix.lower() in (".pkl", ".pickle", ".pt", ".pth"):
            raise InputError(
                f"{path} is a pickle, and reading one can run any code. If you trust it, load it yourself, "
                "and save each split with numpy.savez('train.npz', images=..., labels=...). If the images "
                "are in an .npz already, the labels can go beside it in train_labels.npz."
            )


def _check(images: Array, labels: Array, where: str) -> None:
    coloured = images.ndim == 4 and {images.shape[1], images.shape[3]} & {1, 3}
    if images.dtype != np.uint8 or not (images.ndim == 3 or coloured) or not images.size:
        raise InputError(
            f"In {where} the images must be uint8, as [images, height, width, 3] or grey, and at least one, "
            f"but are {images.dtype} {list(images.shape)}."
        )
    if labels.shape != (len(images),):
        raise InputError(
            f"In {where} there are {len(images)} images, but labels of shape {list(labels.shape)}."
        )


def _split_files(folder: Path, split: str) -> tuple[Path, Path]:
    """The file with its images, and the one with its labels."""
    words = {path: set(re.split(r"[-_.]", path.stem.lower())) for path in sorted(folder.glob("[!.]*"))}
    named = [path for path in words if words[path] & set(SPLITS[split])]
    labels = [path for path in named if "labels" in words[path]]
    images = [path for path in named if path.suffix == ".npz" and path not in labels]
    if len(images) != 1:
        found = f"{len(images)} files: {', '.join(path.name for path in images)}" if images else "none"
        raise InputError(
            f"{folder} must have one file of {split} images, such as {split}.npz, but has {found}."
        )
    readable = [path for path in labels if path.suffix in (".npz", ".npy")]
    if not readable and labels and not _has_labels(images[0]):
        refuse_pickles(labels)
    return images[0], next(iter(readable), images[0])


def _has_labels(path: Path) -> bool:
    try:
        _array(path, LABELS)
    except InputError:
        return False
    return True


def _array(path: Path, names: tuple[str, ...]) -> Array:
    try:
        with path.open("rb") as stream:
            content = np.load(stream, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return content
            present = list(content.files)
            for name in names:
                if name in present:
                    return np.asarray(content[name])
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read: it is damaged, or holds pickled objects, which can run any code. "
            "Copy it again, or save plain arrays with numpy.savez."
        ) from error
    raise InputError(f"{path} needs an array called `{names[0]}`, but has: {', '.join(present) or 'none'}.")
