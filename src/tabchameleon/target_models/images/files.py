"""The layouts in which each image is a file: a folder for each class, or one folder and lists."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tabchameleon.errors import InputError
from tabchameleon.records import Array
from tabchameleon.tables.reading.read import read_frame

SPLITS = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
"""Each split's usual names."""
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".tif", ".tiff", ".webp")

Listing = Mapping[str, Sequence[Path]]
"""A split's files, by class."""


@dataclass(frozen=True)
class ImageClasses:
    images: Array  # uint8 [images, side, side, 3], one class after another
    sizes: Array  # [classes]
    classes: tuple[str, ...]


def squared(image: Image.Image, side: int) -> Array:
    """uint8 [side, side, 3]: the largest central square, resized."""
    if image.mode.startswith("I;16"):  # converting would cut these off at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return np.asarray(ImageOps.fit(image.convert("RGB"), (side, side), Image.Resampling.BILINEAR))


def read_class_folders(folder: Path, side: int) -> dict[str, ImageClasses]:
    listings = {}
    for split, names in SPLITS.items():
        parent = _first(folder, names, "")
        classes = [path for path in _visible(parent) if path.is_dir()]
        if not classes:
            raise InputError(f"{parent} has no folders. Put each class's images in a folder of their own.")
        listings[split] = {
            path.name: [file for file in _visible(path) if file.suffix.lower() in SUFFIXES]
            for path in classes
        }
    return _read(listings, folder, side)


def read_listed(folder: Path, side: int) -> dict[str, ImageClasses]:
    images = _first(folder, ("images",), "")
    listings: dict[str, dict[str, list[Path]]] = {}
    for split, names in SPLITS.items():
        path = _first(folder, names, ".csv")
        frame = (
            read_frame(path, verbatim=True).map(str.strip).rename(columns=lambda name: name.strip().lower())
        )
        if not {"filename", "label"} <= set(frame.columns):
            raise InputError(
                f"{path} needs the columns filename and label, but has {', '.join(frame.columns)}."
            )
        if (frame[["filename", "label"]] == "").any(axis=None):
            raise InputError(f"{path} has a row without a filename or a label. Complete it, or remove it.")
        listings[split] = defaultdict(list)
        # An image listed twice could be in an episode's support and in its query.
        for name, label in dict.fromkeys(zip(frame["filename"], frame["label"], strict=True)):
            listings[split][label].append(images / name)
    return _read(listings, folder, side)


def _first(folder: Path, names: Sequence[str], suffix: str) -> Path:
    for name in names:
        path = folder / f"{name}{suffix}"
        if path.is_file() if suffix else path.is_dir():
            return path
    raise InputError(
        f"The {'list' if suffix else 'image folder'} {folder / names[0]}{suffix} is missing. Add it."
    )


def _visible(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]


def _read(listings: Mapping[str, Listing], folder: Path, side: int) -> dict[str, ImageClasses]:
    for first, second in combinations(listings, 2):
        if common := sorted(set(listings[first]) & set(listings[second])):
            raise InputError(
                f"In {folder} the class {common[0]!r} is in both {first} and {second}. Few-shot learning is "
                "tested on new classes: put each class in one split, under a name of its own."
            )
    return {split: _read_split(listing, side) for split, listing in listings.items()}


def _read_split(listing: Listing, side: int) -> ImageClasses:
    """Sorted by name, so the result does not depend on the layout or on the file system."""
    classes = sorted(listing)
    paths = [path for name in classes for path in sorted(listing[name])]
    images = np.empty((len(paths), side, side, 3), np.uint8)
    for row, path in enumerate(paths):
        try:
            with Image.open(path) as image:
                images[row] = squared(ImageOps.exif_transpose(image), side)
        except FileNotFoundError:
            raise InputError(
                f"The image {path} is missing. Restore it, or remove it from its list."
            ) from None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(
                f"The image {path} cannot be read ({error}). Replace it, or remove it."
            ) from error
    return ImageClasses(images, np.array([len(listing[name]) for name in classes], np.int64), tuple(classes))
