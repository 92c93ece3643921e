"""The small CNN whose last hidden layer turns grey images into a table."""

import torch
from torch import Tensor, nn

BATCH = 128


class Embedder(nn.Module):
    """Two convolutional and two dense layers of one width, for uint8 images [n, 28, 28]."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            *(nn.Conv2d(1, width, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Conv2d(width, width, 3, stride=2, padding=1), nn.ReLU()),
            *(nn.Flatten(), nn.Linear(width * 7 * 7, width), nn.ReLU()),
            *(nn.Linear(width, width), nn.ReLU()),
        )
        self.head = nn.Linear(width, classes)

    def forward(self, images: Tensor) -> Tensor:
        embedding: Tensor = self.body(images[:, None] / 255)
        return embedding

    def fit(self, images: Tensor, labels: Tensor, epochs: int) -> None:
        optimiser = torch.optim.Adam(self.parameters())
        for _ in range(epochs):
            for rows in torch.randperm(len(images)).split(BATCH):
                optimiser.zero_grad()
                torch.autograd.backward(
                    nn.functional.cross_entropy(self.head(self(images[rows])), labels[rows])
                )
                optimiser.step()
