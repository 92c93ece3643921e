import numpy as np
import pandas as pd
import pytest

from tabchameleon.transfer import ChameleonClassifier, Prior


def _site(rows, seed):
    """Made-up patients, half of them sick, in alternating rows."""
    rng = np.random.default_rng(seed)
    sick = np.arange(rows) % 2
    build = rng.normal(size=rows)
    frame = pd.DataFrame(
        {
            "age": np.round(50 + 6 * sick + 9 * rng.normal(size=rows)),
            "weight": np.round(78 + 4 * sick + 11 * build + 3 * rng.normal(size=rows), 1),
            "height": np.round(170 + 9 * build - 4 * sick + 3 * rng.normal(size=rows)),
            "enzyme": np.round(np.exp(0.7 * sick + 0.6 * rng.normal(size=rows)), 3),
            "smoker": np.where(rng.random(rows) < 0.15 + 0.4 * sick, "yes", "no"),
            "grade": pd.Categorical(1 + rng.binomial(2, 0.15 + 0.35 * sick)),
        }
    )
    return frame, np.array(["well", "sick"])[sick]


@pytest.fixture(scope="session")
def site():
    return _site


@pytest.fixture(scope="session")
def prior():
    return Prior.learn([_site(1000, 0)])


@pytest.fixture
def few():
    return _site(20, 1)


@pytest.fixture
def many():
    return _site(400, 2)


@pytest.fixture(params=["with a prior", "support only"])
def classifier(request, prior):
    return ChameleonClassifier(prior if request.param == "with a prior" else None)


def _priced(rows, seed, scale=1.0):
    """Made-up flats. The price is skewed, and highest on the middle floors."""
    rng = np.random.default_rng(seed)
    area, floor, noise = rng.normal(size=rows), rng.integers(0, 20, rows), rng.normal(size=(rows, 4))
    frame = pd.DataFrame(
        {
            "area": np.round(80 * np.exp(0.3 * area)),
            "floor": floor,
            "distance": np.round(np.exp(noise[:, 0]), 1),
            "built": np.round(1970 + 20 * noise[:, 1]),
            "balcony": np.where(noise[:, 2] > 0, "yes", "no"),
        }
    )
    level = (
        0.5 * area
        - 0.3 * noise[:, 0]
        + 0.1 * noise[:, 1]
        + 0.2 * (noise[:, 2] > 0)
        - ((floor - 10) / 10) ** 2
    )
    return frame, scale * np.round(2e5 * np.exp(level + 0.25 * noise[:, 3]), 1)


@pytest.fixture(scope="session")
def priced():
    return _priced


@pytest.fixture(scope="session")
def price_prior():
    return Prior.learn([_priced(1000, 0, scale=0.001)])
