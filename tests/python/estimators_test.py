"""The estimators follow scikit-learn's conventions."""

import unittest
import warnings

import numpy as np
import talus
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

# docs/python.md lists these exceptions too.
WEIGHTS = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
NETWORKS = {
    **dict.fromkeys(WEIGHTS, "repeated rows make other batches than weighted ones"),
    "check_methods_subset_invariance": "it asks for more digits than single precision has",
    "check_methods_sample_order_invariance": "it asks for more digits than single precision has",
}
FACTORIZATION = dict.fromkeys(
    [
        "check_dont_overwrite_parameters",
        "check_fit_score_takes_y",
        "check_n_features_in_after_fitting",
        "check_positive_only_tag_during_fit",
    ],
    "it passes a table of features, and not ratings",
)


class ConventionsTest(unittest.TestCase):
    def check(self, estimator, exceptions=None, **options):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = check_estimator(
                estimator, expected_failed_checks=exceptions, on_fail=None, on_skip=None, **options
            )
        failures = {r["check_name"]: str(r["exception"])[:500] for r in results if r["status"] == "failed"}
        self.assertFalse(failures, "\n".join(f"{name}: {cause}" for name, cause in failures.items()))
        self.assertGreater(sum(r["status"] == "passed" for r in results), 8)

    def test_logistic_regression(self):
        self.check(talus.LogisticRegression())

    def test_networks(self):
        self.check(talus.MLPClassifier(), NETWORKS)
        self.check(talus.MLPRegressor(), NETWORKS)

    def test_factorization(self):
        self.check(talus.MatrixFactorization(), FACTORIZATION, legacy=False)

    def test_a_search_over_a_pipeline_in_two_processes(self):
        X, y = load_iris(return_X_y=True)
        pipeline = make_pipeline(StandardScaler(), talus.LogisticRegression())
        search = GridSearchCV(pipeline, {"logisticregression__l2": np.array([100, 0.001])}, cv=3, n_jobs=2)
        self.assertEqual(search.fit(X, y).best_params_, {"logisticregression__l2": 0.001})
        self.assertGreater(search.score(X, y), 0.95)


if __name__ == "__main__":
    unittest.main()
