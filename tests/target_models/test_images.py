import re
import shutil

import numpy as np
import pytest
import torch
from PIL import Image

from tabchameleon.errors import InputError
from tabchameleon.learners.objectives import cross_entropy
from tabchameleon.target_models.images.loading import load_images
from tabchameleon.target_models.learners.classification import ProtoNet
from tabchameleon.target_models.learners.descent import Descent
from tabchameleon.target_models.models.augmentation import centre_crop, random_crop
from tabchameleon.target_models.models.resnet import ResNet12, drop_blocks
from tabchameleon.target_models.study.images import ImageStudy

SPLITS = ("train", "val", "test")
LAYOUTS = ("folders", "lists", "arrays", "bgr_arrays", "one_file")
PIXELS = np.random.default_rng(0).integers(256, size=(3, 4, 84, 84, 3), dtype=np.uint8)
LABELS = np.array([0, 0, 1, 1])


def write(folder, layout, suffix="png"):
    """Two classes of two images in each split. Returns the source."""
    if layout == "one_file":
        labels = np.concatenate([LABELS, LABELS + 2, LABELS + 4])
        np.savez(
            folder / "all.npz", images=np.concatenate(PIXELS), labels=labels, class_split=np.repeat(SPLITS, 2)
        )
        return str(folder / "all.npz")
    for split, images in zip(SPLITS, PIXELS, strict=True):
        if layout == "arrays":
            np.savez(folder / f"{split}.npz", images=images[[2, 0, 3, 1]], labels=LABELS[[2, 0, 3, 1]])
        elif layout == "bgr_arrays":
            np.savez(folder / f"{split}_images.npz", images=images[..., ::-1])
            np.savez(folder / f"{split}_labels.npz", labels=LABELS)
        else:
            lines = ["filename,label"]
            for row, label in enumerate(LABELS):
                parent = folder / "images" if layout == "lists" else folder / split / f"{split}{label}"
                parent.mkdir(parents=True, exist_ok=True)
                Image.fromarray(images[row]).save(parent / f"{split}{row}.{suffix}")
                lines.append(f"{split}{row}.{suffix},{split}{label}")
            if layout == "lists":
                (folder / f"{split}.csv").write_text("\n".join(lines))
    return str(folder)


def assert_clean(found):
    for split, images in zip(SPLITS, PIXELS, strict=True):
        np.testing.assert_array_equal(found[split].images, images)
        assert found[split].sizes.tolist() == [2, 2]


def refused(source, *words):
    with pytest.raises(InputError, match=".*".join(re.escape(str(word)) for word in words)):
        load_images(str(source), 84)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_images(tmp_path, layout):
    assert_clean(load_images(write(tmp_path, layout), 84, bgr=layout == "bgr_arrays"))


@pytest.mark.parametrize("layout", LAYOUTS[:4])
def test_the_full_resnet_takes_a_training_step_on_each_layout(tmp_path, layout):
    channels = "bgr" if layout == "bgr_arrays" else "rgb"
    study = ImageStudy(
        source=write(tmp_path, layout, "jpg"), array_channels=channels, ways=2, shots=[1], queries=1
    )
    encoder = study.network.build("cpu")
    inputs = encoder.prepare(study.fetch()["train"].arrays["inputs"])
    start = encoder.initial(np.random.default_rng(0))
    optimiser, learner = Descent(start, 0.9, 0, 10), ProtoNet(encoder, 2, "euclidean", 64)
    logits, _ = learner.solve(
        optimiser.weights, inputs[::2], inputs[1:2], False, torch.Generator().manual_seed(0)
    )
    optimiser.step(optimiser.gradient(cross_entropy(logits, torch.tensor([0]))), 0.1)
    assert (inputs.shape, len(optimiser.flat)) == ((4, 3, 84, 84), 12_424_320)
    assert optimiser.flat.isfinite().all()
    assert not any(torch.equal(start[name], optimiser.weights[name]) for name in start if "kernel" in name)


def test_stray_files_and_other_spellings_change_nothing(tmp_path):
    write(tmp_path, "folders")
    (tmp_path / "val").rename(tmp_path / "validation")
    first = tmp_path / "train/train0/train0.png"
    Image.open(first).convert("RGBA").save(first)
    first.rename(first.with_suffix(".PNG"))
    for stray in ("train/.DS_Store", "train/train0/._train0.png", "train/train0/Thumbs.db"):
        (tmp_path / stray).write_text("not an image")
    assert_clean(load_images(str(tmp_path), 84, bgr=True))


def test_lists_saved_by_a_spreadsheet_are_read(tmp_path):
    write(tmp_path, "lists")
    _, *rows = (tmp_path / "train.csv").read_text().replace(",", ";").splitlines()
    (tmp_path / "train.csv").write_text("\r\n".join(["Filename;Label", *rows[::-1], rows[0]]), "utf-8-sig")
    assert_clean(load_images(str(tmp_path), 84))


@pytest.mark.parametrize("grey", [np.full((30, 50), 100, np.uint8), np.full((30, 50), 100 * 257, np.uint16)])
def test_grey_images_of_any_shape_become_rgb_squares(tmp_path, grey):
    write(tmp_path, "folders")
    Image.fromarray(grey).save(tmp_path / "test/test0/test0.png")
    assert (load_images(str(tmp_path), 84)["test"].images[0] == 100).all()


def test_a_missing_folder_is_named(tmp_path):
    refused(tmp_path / "mini", tmp_path / "mini", "does not exist")
    refused(tmp_path, tmp_path, "no images")
    shutil.rmtree(f"{write(tmp_path, 'folders')}/val")
    refused(tmp_path, tmp_path / "val", "missing")
    refused("omniglot", "images/omniglot.npz", "CHAMELEON_DATA_MIRROR")


@pytest.mark.parametrize("kept", [0, 2000, None])
def test_an_empty_cut_or_missing_image_is_named(tmp_path, kept):
    write(tmp_path, "lists", "jpg")
    path = tmp_path / "images/val2.jpg"
    path.unlink() if kept is None else path.write_bytes(path.read_bytes()[:kept])
    refused(tmp_path, path, "missing" if kept is None else "cannot be read")


@pytest.mark.parametrize(
    ("text", "cause"),
    [("filename,label\ntest0.png,a\ntest1.png,", "without a"), ("file,label\na,b", "columns")],
)
def test_an_incomplete_list_is_named(tmp_path, text, cause):
    write(tmp_path, "lists")
    (tmp_path / "test.csv").write_text(text)
    refused(tmp_path, tmp_path / "test.csv", cause)


def test_a_class_in_two_splits_is_refused(tmp_path):
    write(tmp_path, "folders")
    (tmp_path / "test/test0").rename(tmp_path / "test/train1")
    refused(tmp_path, "'train1' is in both train and test")


def test_pickles_are_refused_with_advice(tmp_path):
    (tmp_path / "train_labels.pkl").write_bytes(b"")
    refused(tmp_path, "train_labels.pkl is a pickle", "numpy.savez")
    write(tmp_path, "bgr_arrays")
    assert_clean(load_images(str(tmp_path), 84, bgr=True))  # the advice has been followed
    (tmp_path / "train_labels.npz").unlink()
    refused(tmp_path, "train_labels.pkl is a pickle", "train_labels.npz")


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"images": PIXELS[0], "labels": LABELS.astype(object)}, "pickled"),
        ({"images": PIXELS[0] / 255, "labels": LABELS}, "uint8"),
        ({"images": PIXELS[0], "labels": LABELS[:3]}, "4 images"),
        ({"images": PIXELS[0]}, "`labels`"),
    ],
)
def test_bad_arrays_are_named(tmp_path, arrays, cause):
    np.savez(f"{write(tmp_path, 'arrays')}/val.npz", **arrays)
    refused(tmp_path, tmp_path / "val.npz", cause)


@pytest.mark.parametrize(
    ("ways", "cause"), [(3, "3 classes, but the train split"), (2, "20 images .* 'train0'")]
)
def test_too_few_classes_or_images_are_refused_before_training(tmp_path, ways, cause):
    with pytest.raises(InputError, match=cause):
        ImageStudy(source=write(tmp_path, "folders"), ways=ways).fetch()


def test_random_crops_show_parts_of_the_image_and_mirror_half():
    ramp = np.broadcast_to(np.linspace(0, 255, 32).astype(np.uint8)[:, None], (400, 32, 32, 3))
    rows, whole = (
        random_crop(ramp, 16, 0.08, np.random.default_rng(0), "cpu")[:, 0, 0],
        centre_crop(ramp, 32, "cpu"),
    )
    spans = (rows[:, -1] - rows[:, 0]) / (whole[0, 0, 0, -1] - whole[0, 0, 0, 0])
    assert (spans < 0).float().mean() == pytest.approx(0.5, abs=0.07)
    assert 0.2 < spans.abs().min() < 0.35
    assert 0.9 < spans.abs().max() <= 1


@pytest.mark.parametrize("side", [1, 5])
def test_drop_blocks_drops_a_tenth_in_squares_and_keeps_the_mean(side):
    maps = drop_blocks(torch.ones(40, 100, 7, 7), side, torch.Generator().manual_seed(0))
    dropped = (maps == 0).sum((2, 3))
    assert dropped[dropped > 0].min() == side * side
    assert (maps == 0).float().mean() == pytest.approx(0.1, abs=0.015)
    assert maps.mean() == pytest.approx(1, abs=1e-4)


def test_settled_statistics_give_what_batch_normalisation_gave():
    rng, encoder = np.random.default_rng(0), ResNet12((4, 4, 4, 4), 32, 1, "cpu")
    weights = {
        name: w + 0.1 * torch.tensor(rng.normal(size=w.shape)).float()
        for name, w in encoder.initial(rng).items()
    }
    inputs = encoder.prepare(PIXELS.reshape(-1, 84, 84, 3))
    for _ in range(100):
        in_training = encoder(weights, inputs, update_statistics=True)
    torch.testing.assert_close(encoder(weights, inputs), in_training, atol=0.05, rtol=0.02)
