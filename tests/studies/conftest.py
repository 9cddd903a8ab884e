import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def simulated():
    """Makes a feature table whose first three columns differ by `effect` SD between the classes."""

    def make(patients=60, each=1, columns=10, effect=1.0, seed=0, family="shape"):
        rng = np.random.default_rng(seed)
        patient = np.repeat(np.arange(patients), each)
        y = patient % 2 == 1
        values = rng.normal(size=(len(y), columns))
        values[:, :3] += effect * y[:, None]
        cohort = {
            "id": [f"n{row}" for row in range(len(y))],
            "patient": [f"p{number}" for number in patient],
            "label": np.where(y, "malignant", "benign"),
            "volume_mm3": np.pi / 6 * np.exp(rng.normal(2.2 + 0.2 * y, 0.3)) ** 3,
        }
        return pd.DataFrame(
            cohort | {f"{family}.f{n}": column for n, column in enumerate(values.T)}
        )

    return make


@pytest.fixture
def recipe(tmp_path):
    """Writes a quick recipe: these lines, then one classifier and one repeat unless they say."""

    def write(text="", name="quick"):
        if "[classifiers]" not in text:
            text += "\n[classifiers]\nlda = {}"
        if "[validation]" not in text:
            text += "\n[validation]\nrepeats = 1"
        (tmp_path / f"{name}.toml").write_text(text)
        return tmp_path / f"{name}.toml"

    return write
