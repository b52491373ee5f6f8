"""Says which method of rules in Python takes the time, where the rules hold a run back."""

from collections.abc import Sequence

import numpy as np

from azero.training.evaluation.metrics import Metrics

# Shares of self-play's time.
_BOTTLENECK = 0.5
_WORTH_NAMING = 0.1


def slow_rules(metrics: Sequence[Metrics]) -> str | None:
    timed = [line["rules_shares"] for line in metrics if "rules_shares" in line]
    methods = {method for own in timed for method in own}
    shares = {method: np.mean([own.get(method, 0) for own in timed]) for method in methods}
    if (total := sum(shares.values())) < _BOTTLENECK:
        return None
    slowest = sorted(methods, key=lambda method: -shares[method])
    named = [f"`{m}` {shares[m]:.0%}" for m in slowest if shares[m] >= _WORTH_NAMING]
    return (
        f"The rules take {total:.0%} of self-play's time: {', '.join(named)}. "
        f"A faster `{slowest[0]}` would give more games in the same minutes."
    )
