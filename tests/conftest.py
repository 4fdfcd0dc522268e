import gc
import os
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from tests.postgresql import SETTING, new_database

os.environ["NUMBA_DISABLE_JIT"] = "1"  # as in the app's workers
gc.set_threshold(20_000)  # with every library loaded, each full collection is slow

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def storage(request, tmp_path, monkeypatch):
    """No test may touch the user's own studies."""
    url = f"sqlite:///{tmp_path / 'studies.db'}"
    if getattr(request, "param", None) == "postgresql":
        url = request.getfixturevalue("postgresql")
    monkeypatch.setenv("WEIGHPOINT_STORAGE", url)
    return url


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("databases"):
        metafunc.parametrize("storage", marker.args, indirect=True)


@pytest.fixture
def postgresql():
    """The URL of an empty database."""
    if SETTING not in os.environ:
        reason = f"{SETTING} names no server. `python -m tests.postgresql python -m pytest` starts one."
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with new_database(os.environ[SETTING]) as url:
        yield url


@pytest.fixture
def flats():
    """Synthetic options."""
    rng = np.random.default_rng(0)
    columns = {
        "rent": rng.integers(500, 2000, 30),
        "area": rng.uniform(25, 120, 30).round(1),
        "garden": rng.choice(["yes", "no"], 30),
        "district": rng.choice(["north", "centre", "south"], 30),
    }
    return pd.DataFrame(columns, index=[f"flat {number}" for number in range(30)])


@pytest.fixture
def answer_by():
    """Answer `count` questions by a function of an option's row."""

    def answer(elicitation, value, count):
        for _ in range(count):
            if (pair := elicitation.ask()) is None:
                break
            first, second = (value(elicitation.options.loc[option]) for option in pair)
            elicitation.tell(*pair, "equal" if first == second else "first" if first > second else "second")
        return elicitation

    return answer


@pytest.fixture
def ward():
    """Synthetic patients, whose `risk` is their true chance of sepsis."""
    rng, count = np.random.default_rng(0), 1200
    lactate, age = rng.gamma(2, 1, count).round(2), rng.integers(18, 95, count)
    unit = rng.choice(["medical", "surgical", "intensive"], count)
    risk = (1 / (1 + np.exp(5 - lactate - 0.02 * age - (unit == "intensive")))).round(4)
    columns = {
        "sepsis": np.where(rng.random(count) < risk, "yes", "no"),
        "risk": risk,
        "lactate": np.where(rng.random(count) < 0.1, np.nan, lactate),
        "age": age,
        "unit": unit,
        "sex": rng.choice(["female", "male"], count),
        "bill": rng.integers(2, 40, count),
    }
    return pd.DataFrame(columns)


@pytest.fixture
def no_workers(monkeypatch):
    """A job is done at once, in this process."""
    from engine.study import _jobs, _requests, _worker

    monkeypatch.setattr(_jobs, "_launch", lambda *job: _worker.do_job(*job, _worker.Reporter()))
    monkeypatch.setattr(_requests, "_cores_or_cluster", nullcontext)
