"""Simulated worlds and people whose truth is known, and the sample tables that they are built on."""

from engine.simulators._choice_study import treatment_choices
from engine.simulators._hidden_model import KINDS, STYLES, lender
from engine.simulators._samples import (
    FEATURES,
    SOURCE,
    planted_risks,
    sample_table,
    simulated_answers,
    synthetic_table,
    twins,
)
from engine.simulators._self_check import (
    SIZES,
    Conditions,
    Rehearsal,
    Simulation,
    SizeTried,
    Truth,
    simulate,
    try_sizes,
)
from engine.simulators._trial_experiments import HISTORY_ROWS, UNBOUNDED, Experiment, run_experiment
from engine.simulators._trial_worlds import WORLDS

__all__ = [
    "FEATURES",
    "HISTORY_ROWS",
    "KINDS",
    "SIZES",
    "SOURCE",
    "STYLES",
    "UNBOUNDED",
    "WORLDS",
    "Conditions",
    "Experiment",
    "Rehearsal",
    "Simulation",
    "SizeTried",
    "Truth",
    "lender",
    "planted_risks",
    "run_experiment",
    "sample_table",
    "simulate",
    "simulated_answers",
    "synthetic_table",
    "treatment_choices",
    "try_sizes",
    "twins",
]
