"""Few-shot image data: classes divided into train, val and test, as square RGB arrays."""

from pathlib import Path

import numpy as np

from tabchameleon.errors import InputError
from tabchameleon.tables.sources.mirror import MIRROR_VARIABLE, mirror_file
from tabchameleon.target_models.images.arrays import (
    from_arrays,
    read_divided,
    read_split_arrays,
    refuse_pickles,
)
from tabchameleon.target_models.images.files import SPLITS, ImageClasses, read_class_folders, read_listed

NAMED = ("rotated_digits", "cifar100_subset", "omniglot")
DIGITS = {"train": (0, 1, 2, 6, 8, 9), "val": (3, 7), "test": (4, 5)}
LAYOUTS = (
    "train/, val/ and test/ with a folder of images for each class; or images/ with train.csv, val.csv and "
    "test.csv (filename,label); or train.npz, val.npz and test.npz with the arrays `images` and `labels`"
)


def load_images(source: str, side: int, bgr: bool = False) -> dict[str, ImageClasses]:
    """`source` is one of `NAMED`, or a path. `bgr` is for arrays: image files know their own colours."""
    if source == "rotated_digits":
        return _rotated_digits(side)
    if source in NAMED:
        path = mirror_file(f"images/{source}.npz")
        if path is None:
            raise InputError(
                f"{source} is read from images/{source}.npz in the folder that {MIRROR_VARIABLE} names, "
                "and is not there. Set that variable, or set `source` to your own images or rotated_digits."
            )
        return read_divided(path, side, bgr=False)
    path = Path(source).expanduser()
    if not path.exists():
        raise InputError(
            f"The image folder {path} does not exist. Set `source` to a folder that has {LAYOUTS}."
        )
    if path.is_file():
        refuse_pickles([path])
        return read_divided(path, side, bgr)
    return _read_folder(path, side, bgr)


def _read_folder(folder: Path, side: int, bgr: bool) -> dict[str, ImageClasses]:
    if any((folder / split).is_dir() for split in SPLITS):
        return read_class_folders(folder, side)
    if any((folder / f"{split}.csv").exists() for split in SPLITS) and (
        (folder / "images").is_dir() or not any(folder.glob("*.npz"))
    ):
        return read_listed(folder, side)
    if any(folder.glob("*.npz")):
        return read_split_arrays(folder, side, bgr)
    refuse_pickles(sorted(folder.iterdir()))
    raise InputError(f"{folder} has no images in a layout that is known. It needs {LAYOUTS}.")


def _rotated_digits(side: int) -> dict[str, ImageClasses]:
    """scikit-learn's digits. Each quarter turn of a digit is a class, as is usual with Omniglot."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    grey = (digits.images * 255 / 16).astype(np.uint8)
    images = np.concatenate([np.rot90(grey, turns, axes=(1, 2)) for turns in range(4)])
    labels = np.concatenate([4 * digits.target + turns for turns in range(4)])
    kept = {split: np.isin(labels // 4, members) for split, members in DIGITS.items()}
    return {
        split: from_arrays(images[rows], labels[rows], side, False, "digits") for split, rows in kept.items()
    }
