"""The peer: BoTorch's PairwiseGP with analytic EUBO, at its default settings."""

import warnings

import numpy as np
import pandas as pd
import torch
from botorch.acquisition.preference import AnalyticExpectedUtilityOfBestOption
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models.pairwise_gp import PairwiseGP, PairwiseLaplaceMarginalLogLikelihood

PAIRS_SCORED = 500

torch.set_num_threads(1)
warnings.filterwarnings("ignore", module="botorch|gpytorch|linear_operator|torch")


def unit_cube(options: pd.DataFrame) -> np.ndarray:
    return pd.get_dummies(options).to_numpy(float)


class PeerModel:
    """Holds the kernel between fits, so that hyperparameters can be refitted less often than the posterior."""

    def __init__(self, seed: int, *, most_iterations: int | None = None) -> None:
        self.optimizer = {"options": {"maxiter": most_iterations}} if most_iterations else None
        torch.manual_seed(seed)
        self.rng = np.random.default_rng(seed)
        self.model: PairwiseGP | None = None

    def fit(self, points: np.ndarray, duels: list[tuple[int, int]], *, hyperparameters: bool) -> None:
        seen, comparisons = np.unique(duels, return_inverse=True)
        kernel = None if self.model is None or hyperparameters else self.model.covar_module
        self.model = PairwiseGP(
            torch.tensor(points[seen]), torch.tensor(comparisons.reshape(-1, 2)), covar_module=kernel
        )
        if hyperparameters:
            try:
                fit_gpytorch_mll(
                    PairwiseLaplaceMarginalLogLikelihood(self.model.likelihood, self.model),
                    optimizer_kwargs=self.optimizer,
                )
            except ModelFittingError:
                print("(BoTorch could not fit its hyperparameters once, and kept its defaults.)")
        self.model.eval()

    def means(self, points: np.ndarray) -> np.ndarray:
        assert self.model is not None
        with torch.no_grad():
            return self.model.posterior(torch.tensor(points)).mean.squeeze(-1).numpy()

    def best_pair(self, points: np.ndarray, asked: set[frozenset[int]]) -> tuple[int, int]:
        """The best by EUBO of 500 unasked pairs: half hold one of the five leaders, so the peer is not starved."""
        pairs = self.rng.integers(len(points), size=(2 * PAIRS_SCORED, 2))
        pairs[::2, 0] = self.rng.choice(np.argsort(-self.means(points))[:5], PAIRS_SCORED)
        fresh = [(a, b) for a, b in pairs.tolist() if a != b and frozenset((a, b)) not in asked][:PAIRS_SCORED]
        with torch.no_grad():
            worth = AnalyticExpectedUtilityOfBestOption(self.model)(torch.tensor(points[np.array(fresh)]))
        return fresh[int(worth.argmax())]
