"""The Gaussian process that a live trial uses. Importing this loads PyTorch."""

import threading
import warnings
from typing import Any

import numpy as np
import torch

with warnings.catch_warnings(action="ignore"):  # GPyTorch uses torch.jit.script, which PyTorch has deprecated
    import gpytorch

torch.set_num_threads(1)  # the matrices are small
_LOCK = threading.Lock()  # GPyTorch's settings hold for the whole process


class _ActionKernel(gpytorch.kernels.Kernel):
    """A kernel on two columns: the number of the action, and that of the standard of care."""

    def __init__(self, kernel: torch.Tensor, against_standard: bool, **options: Any) -> None:
        super().__init__(**options)
        self.kernel, self.against_standard = kernel, against_standard

    def forward(self, left: torch.Tensor, right: torch.Tensor, diag: bool = False, **_: Any) -> torch.Tensor:
        (action, standard), (other, its_standard) = left.long().unbind(-1), right.long().unbind(-1)
        if not diag:
            action, standard = action[:, None], standard[:, None]
        like = self.kernel
        if not self.against_standard:
            return like[action, other]
        return like[action, other] - like[action, its_standard] - like[standard, other] + like[standard, its_standard]


class _Model(gpytorch.models.ExactGP):
    def __init__(self, seen: torch.Tensor, width: int, action_kernel: gpytorch.kernels.Kernel) -> None:
        """Set up the model. Each row of `seen` holds a place, an action, a standard, a value and its noise variance."""
        likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(seen[:, -1])
        super().__init__(*((seen[:, :-2], seen[:, -2]) if len(seen) else (None, None)), likelihood)
        contexts = gpytorch.kernels.RBFKernel(active_dims=range(width)).double()
        contexts.lengthscale = torch.ones(1, dtype=torch.float64)
        self.kernel = contexts * action_kernel

    def forward(self, points: torch.Tensor) -> gpytorch.distributions.MultivariateNormal:
        return gpytorch.distributions.MultivariateNormal(points.new_zeros(len(points)), self.kernel(points))


class TorchProcess:
    def __init__(self, kernel: np.ndarray, against_standard: bool) -> None:
        self._kernel, self._against_standard = torch.tensor(kernel), against_standard
        self._seen: list[list[float]] = []

    def add(self, place: np.ndarray, action: int, standard: int, value: float, noise_variance: float) -> None:
        self._seen.append([*place, action, standard, value, noise_variance])

    def at(self, place: np.ndarray, standard: int) -> tuple[np.ndarray, np.ndarray]:
        width = len(place)
        kernel = _ActionKernel(self._kernel, self._against_standard, active_dims=(width, width + 1))
        model = _Model(torch.tensor(np.reshape(self._seen, (-1, width + 4))), width, kernel).eval()
        points = torch.tensor(np.array([[*place, action, standard] for action in range(len(self._kernel))]))
        # Exact solves keep the result repeatable.
        with _LOCK, torch.no_grad(), gpytorch.settings.max_cholesky_size(10**6), gpytorch.settings.debug(False):
            posterior = model(points)
            mean, covariance = posterior.mean.numpy(), posterior.covariance_matrix.numpy()
        return mean, covariance.diagonal() if self._against_standard else covariance
