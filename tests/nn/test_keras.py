import json

import numpy as np
import pytest

from azero import nn
from tests.nn.keras_reference import ANSWERS, EXPERIMENTS

KERAS = json.loads(ANSWERS.read_text())


@pytest.mark.parametrize("name", [name for name in EXPERIMENTS if " " in name])
def test_losses_follow_keras(name):
    tolerance = 1e-5 if name.startswith("small") else 2e-3
    np.testing.assert_allclose(EXPERIMENTS[name](nn), KERAS[name], rtol=tolerance)


def test_fit_reports_what_keras_does():
    history = EXPERIMENTS["fit"](nn)
    assert history.keys() == KERAS["fit"].keys()
    for name, values in history.items():
        np.testing.assert_allclose(values, KERAS["fit"][name], rtol=1e-5, err_msg=name)


@pytest.mark.parametrize("name", ["order", "names"])
def test_structure_is_that_of_keras(name):
    assert EXPERIMENTS[name](nn) == KERAS[name]
