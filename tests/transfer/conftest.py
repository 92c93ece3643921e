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
