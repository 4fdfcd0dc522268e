"""Round values for the sliders, and thresholds as they are typed."""

import math

import numpy as np

from engine.analyses.thresholds import Sample, ScoreColumn, Scorer

_MANTISSAS = (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9)
_RISKS = np.round([*np.outer([1e-4, 1e-3], np.arange(1, 10)).ravel(), *np.arange(1, 100) / 100], 4)
_MOST_STOPS = 100


def cost_top(largest: float) -> int:
    """The power of ten at which the cost sliders end."""
    return max(2, math.ceil(math.log10(max(largest, 1) * 2)))


def cost_stops(top: int, current: float) -> list[float]:
    ladder = [float(f"{mantissa}e{power}") for power in range(top - 3 - (top > 2), top) for mantissa in _MANTISSAS]
    return sorted({0.0, *ladder, 10.0**top, float(current)})


def threshold_stops(sample: Sample, current: float) -> dict[str, float]:
    """List the slider's stops by label, from flagging everybody to flagging nobody.

    The current threshold takes its own label.
    """
    scorer, rising = sample.scorer, sample.sweep.thresholds[:0:-1]
    if len(rising) <= _MOST_STOPS:
        stops = rising
    elif scorer.is_risk:
        risks = _RISKS[min(sample.prevalence / 20, 0.01) <= _RISKS]
        stops = np.array([scorer.threshold_for(float(risk), rising) for risk in (0, *risks)])
    else:
        low, high = rising[len(rising) // 1000], rising[-1 - len(rising) // 1000]
        finest = (high - low) / _MOST_STOPS
        step = min(size for size in np.array([1, 2, 5, 10]) * 10.0 ** math.floor(math.log10(finest)) if size >= finest)
        stops = np.array([float(f"{k * step:.12g}") for k in range(math.floor(low / step), math.ceil(high / step) + 1)])
    by_label = {stop_label(scorer, stop): stop for stop in (*stops.tolist(), math.inf, current)}
    return dict(sorted(by_label.items(), key=lambda item: item[1]))


def stop_label(scorer: Scorer, threshold: float) -> str:
    """Label a threshold with enough digits to keep neighbouring stops apart."""
    typed = as_typed(scorer, threshold)
    return "nobody" if typed is None else f"{typed:.3g}%" if scorer.is_risk else f"{typed:,.6g}"


def _typed_factor(scorer: Scorer) -> int:
    """Risks are typed in per cent."""
    return (
        100
        if scorer.is_risk and not (isinstance(scorer.source, ScoreColumn) and scorer.source.scale == "percent")
        else 1
    )


def as_typed(scorer: Scorer, threshold: float) -> float | None:
    if math.isinf(threshold):
        return None
    return float(f"{float(scorer.as_written(np.array(threshold))) * _typed_factor(scorer):.6g}")


def from_typed(scorer: Scorer, typed: float) -> float:
    return float(f"{float(scorer.as_written(np.array(typed))) / _typed_factor(scorer):.15g}")


def typed_range(scorer: Scorer, scores: np.ndarray) -> tuple[float | None, float | None]:
    """The thresholds that may be typed. Any other would flag everybody or nobody, and is probably on another scale."""
    if scorer.is_risk:
        return 0, 100
    written = scorer.as_written(scores)
    return float(written.min()), float(written.max())
