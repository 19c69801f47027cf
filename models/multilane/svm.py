"""The multilane paper's baseline, which judges each mesh by its own descriptors."""

import numpy as np
from numpy.typing import NDArray
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MAX_EXAMPLES = 20_000  # its training time grows with their square


def classify_by_svm(features: NDArray[np.float64], labels: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Fit to the rows that have a label, and classify all."""
    known = np.random.default_rng(0).permutation(np.flatnonzero(~np.isnan(labels)))[:MAX_EXAMPLES]
    return make_pipeline(StandardScaler(), SVC(C=10)).fit(features[known], labels[known]).predict(features) == 1
