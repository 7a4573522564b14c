"""Proposition 2, restated: its closed forms, and a simulation with 2 x 2 matrices to test them."""

from spdlab.theory.formulas import bias, drag, mean_shift, multiclass_bias, rct_accuracy
from spdlab.theory.sandbox import Sandbox
