"""The image study's settings."""

from collections.abc import Iterator, Mapping
from typing import Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tabchameleon.errors import InputError
from tabchameleon.records import Record
from tabchameleon.study.profile import Cell
from tabchameleon.study.units import Data
from tabchameleon.target_models.study.class_units import ClassStudy, Pretrained
from tabchameleon.target_models.study.section import Several
from tabchameleon.target_models.training.backbones import ResNet
from tabchameleon.target_models.training.settings import ClassTraining, Fitting, Learner, Metric, Share


class ImagePretraining(Fitting):
    epochs: PositiveInt = 100
    """The rate falls along a cosine. Neither is tuned. All seeds share the pretrained network, whose batch
    statistics are then fixed, so no prediction depends on other queries."""
    rate: PositiveFloat = 0.1


class ImageFineTuning(Fitting):
    epochs: PositiveInt = 3
    rate: PositiveFloat = 2e-4


class ImageTraining(ClassTraining):
    decay_after: tuple[Share, ...] = (0.2, 0.4, 0.6, 0.8)


class ImageStudy(ClassStudy):
    source: str = Field(min_length=1)
    """A folder or an .npz file, or the name of a small data set."""
    array_channels: Literal["rgb", "bgr"] = "rgb"
    """`rgb` or `bgr`: the order of colours in .npz files. tieredImageNet's original arrays are BGR."""
    resize: PositiveInt = 92
    """Images are held in memory at this size: 1.5 GB for miniImageNet and 20 GB for tieredImageNet. Allow
    three times that for each worker."""
    network: ResNet = ResNet()
    learners: Several[Learner] = ("maml", "protonet", "feat")
    shots: Several[PositiveInt] = (1, 5)
    metric: Metric = Metric(similarity="euclidean", temperature=64)
    pretraining: ImagePretraining = ImagePretraining()
    fine_tuning: ImageFineTuning = ImageFineTuning()
    training: ImageTraining = ImageTraining()

    @model_validator(mode="after")
    def _crop_fits(self) -> Self:
        if self.network.crop > self.resize:
            raise ValueError(
                f"`network.crop` ({self.network.crop}) must be at most `resize` ({self.resize})."
            )
        return self

    def fetch(self) -> dict[str, Record]:
        """A record for each split, so that a unit can be given the training classes alone."""
        from tabchameleon.target_models.images.loading import load_images

        records, needed = {}, max(self.shots) + self.queries
        for split, found in load_images(self.source, self.resize, self.array_channels == "bgr").items():
            if len(found.classes) < self.ways:
                raise InputError(
                    f"An episode has {self.ways} classes, but the {split} split of {self.source} has "
                    f"{len(found.classes)}. Add classes, or lower `ways`."
                )
            if found.sizes.min() < needed:
                raise InputError(
                    f"An episode takes {needed} images of a class, but the {split} split of {self.source} "
                    f"has {found.sizes.min()} of {found.classes[found.sizes.argmin()]!r}. "
                    "Add images, or lower `shots` or `queries`."
                )
            records[split] = Record(arrays={"inputs": found.images, "sizes": found.sizes})
        return records

    def cells(self, data: Mapping[str, Data], fetched: Mapping[str, Record], device: str) -> Iterator[Cell]:
        """All seeds start from one pretrained network: they vary the episodes, the new layers and dropout."""
        sizes = fetched["train"].arrays["sizes"]
        pretrained = Pretrained(0, data["train"], int(sizes.sum()), self.network, self.pretraining, device)
        for seed in self.seeds:
            yield from self.runs(seed, pretrained, len(sizes), data["val"], (data["test"],))
