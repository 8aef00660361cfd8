"""Logarithms, ranges, derivatives and training in parts, from the program and from Python."""

import io
import pickle
import unittest
import warnings

import numpy as np
import pandas as pd
import scipy.sparse
import talus
from harness import DATA, CliTest
from numpy.testing import assert_allclose, assert_array_equal


def reactions(count, seed=1):
    random = np.random.default_rng(seed)
    t, c = random.uniform(300, 1500, count), 10 ** random.uniform(-4, 0, count)
    rate = 1e9 * c * np.exp(-7000 / t)
    return pd.DataFrame({"T": t, "c": c, "rate": rate, "by_T": rate * 7000 / t**2, "by_c": rate / c})


def waves(count, seed):
    x = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    return x, np.sin(3 * x[:, 0]) * x[:, 1] + np.exp(x[:, 2])


def rmse(model, x, y):
    return np.sqrt(np.mean((model.predict(x) - y) ** 2))


class SurrogatesTest(CliTest):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore", talus.Note)

    def test_the_program_learns_decades_and_counts_rows_outside(self):
        reactions(1500)[["T", "c", "rate"]].to_csv(self.folder / "train.csv", index=False)
        train = "mlp train --train train.csv --test-fraction 0.2 --epochs 40 --model model"
        run = self.talus(train)
        self.assertIn("learnt in their logarithms: 'c', 'rate'; --log-scale none", run.stderr)
        self.assertNotIn("logarithm", self.talus(train, "--log-scale", "none", "--model=plain").stderr)

        test = reactions(200, 2)[["T", "c", "rate"]]
        test.loc[0, "T"], test.loc[1, "c"], test.loc[2, "rate"] = 1501, 0, -1e7
        test.to_csv(self.folder / "test.csv", index=False)
        run = self.talus("mlp predict --model model --input test.csv --jacobian", ranks=2)
        found = pd.read_csv(io.StringIO(run.stdout))
        self.assertEqual(list(found), ["prediction", "d(rate)/d(T)", "d(rate)/d(c)"])
        model = talus.load(self.folder / "model")
        inside = test[["T", "c"]].ge(model.ranges_[:, 0]) & test[["T", "c"]].le(model.ranges_[:, 1])
        assert_array_equal(model.in_range(test), inside.all(axis=1))
        self.assertIn(f"{(~inside.all(axis=1)).sum()} of the 200 rows of test.csv lie outside", run.stderr)
        with self.assertWarnsRegex(talus.Note, "outside the range of training"):
            assert_allclose(model.predict(test), found["prediction"], rtol=1e-5)
        assert_allclose(model.jacobian(test)[:, 0], found.iloc[:, 1:], rtol=1e-5)
        errors = found["prediction"] - test["rate"]
        printed = float(run.stderr.split("RMSE ")[1].split()[0])
        self.assertAlmostEqual(printed / np.sqrt((errors**2).mean()), 1, 3)
        self.assertIn(f"largest {100 * (errors / test['rate']).abs().max():.3g}%", run.stderr)
        self.assertFalse(hasattr(model, "coefs_"))

        self.fails(f"{train} --log-scale pressure", "the features are 'T', 'c', and the", status=2)
        self.fails("mlp train --train test.csv --log-scale C", "but 'c' has 0", status=2)
        self.fails("mlp train --train test.csv --init-model model", "a label is -1e+07", ranks=2)

    def test_only_columns_that_span_decades_get_a_logarithm(self):
        u = np.random.default_rng(1).random((5000, 1))
        x = np.hstack([u, u**2, -np.log(u), 10 ** (4 * u), -(10 ** (4 * u)), np.floor(10 ** (4 * u)) - 1])
        for form in (np.asarray, scipy.sparse.csr_matrix):
            notes = talus.MLPRegressor(epochs=0).fit(form(x), u[:, 0]).notes_
            self.assertIn("logarithms: '4';", " ".join(notes))
        linear = talus.MLPRegressor(hidden=()).fit(x[:, 3:4], 2 * x[:, 3])
        assert_allclose(linear.coefs_[0], [[2]], rtol=1e-5)

    def test_quantities_with_zeros_and_signs_keep_their_small_values(self):
        x = np.random.default_rng(1).random((3000, 2))
        size = 1e8 ** x[:, 0]
        y = np.column_stack([np.maximum(0, size - 2), -size, size * (1 + x[:, 1]) - 300, x[:, 1]])
        model = talus.MLPRegressor(epochs=150, batch=32).fit(x[:2500], y[:2500])
        self.assertIn("logarithms: 'y1', 'y2', 'y3';", " ".join(model.notes_))
        found = model.predict(x[2500:])
        self.assertLess(np.median(np.abs(found - y[2500:]) / (np.abs(y[2500:]) + 1), axis=0).max(), 0.1)
        step = np.array([1e-3, 0])
        slopes = (model.predict(x[:50] + step) - model.predict(x[:50] - step)) / 2e-3
        assert_allclose(model.jacobian(x[:50])[:, :3, 0], slopes[:, :3], rtol=0.01)
        model.save(self.folder / "model")
        assert_array_equal(talus.load(self.folder / "model").predict(x[2500:]), found)
        assert_allclose(talus.load(DATA / "mlp-model-v6.safetensors").predict([[0.5]]), -8135.5, rtol=1e-4)

    def test_derivatives_teach_what_few_values_cannot(self):
        table, test = reactions(12), reactions(300, 2)
        table.loc[0, "by_c"] = np.nan
        table.to_csv(self.folder / "train.csv", index=False)
        options = {"label": "rate", "hidden": (16, 16), "activation": "silu", "epochs": 1500}
        options |= {"schedule": "cosine", "step": 0.01, "log_scale": "c,rate"}
        flags = [f"--{k.replace('_', '-')}={'16,16' if k == 'hidden' else v}" for k, v in options.items()]
        derivative = "by_T=rate/T,by_c=rate/c"
        self.talus("mlp train --train train.csv --model model --derivative", derivative, *flags, ranks=2)
        models = [
            talus.MLPRegressor(**options, drop="by_T,by_c").fit(table),
            talus.MLPRegressor(**options, derivative=derivative).fit(table),
            talus.load(self.folder / "model"),
        ]
        errors = [np.median(np.abs(m.jacobian(test)[:, 0] / test[["by_T", "by_c"]] - 1)) for m in models]
        self.assertLess(max(errors[1:]), min(0.15, errors[0] / 4), errors)

        train = "mlp train --train train.csv --label rate --hidden 8 --checkpoint state --epochs"
        whole = self.events(train, 4, "--derivative", derivative)["done"][0]["checksum"]
        self.talus(train, 2, "--derivative", derivative)
        self.assertEqual(self.events(train, 4, "--resume")["done"][0]["checksum"], whole)
        self.fails(f"{train} 1 --derivative by_T", "COLUMN=OUTPUT/INPUT", status=2)
        self.fails(f"{train} 1 --derivative by_T=T/rate", "a quantity over a feature", status=2)

    def test_the_jacobian_of_probabilities(self):
        x, y = waves(200, 1)
        for labels, loss in [(np.digitize(y, [0.7, 1.5]), None), (y > 1, "binary"), (x[:, :2] > 0, None)]:
            model = talus.MLPClassifier(activation="tanh", loss=loss, epochs=5).fit(x, labels.astype(int))
            steps = [model.predict_proba(x + h) - model.predict_proba(x - h) for h in 2e-3 * np.eye(3)]
            assert_allclose(model.jacobian(x), np.stack(steps, axis=2) / 4e-3, atol=1e-3)

    def test_parts_come_within_a_fifth_of_one_run(self):
        x, y = waves(4000, 1)
        order = np.argsort(x[:, 0])  # so that forgetting would show
        options = {"hidden": (32, 32), "activation": "tanh"}
        model = talus.MLPRegressor(**options)
        for part in np.split(order, 5):
            model.partial_fit(x[part], y[part])
        test = waves(1000, 2)
        self.assertLess(rmse(model, *test), 1.2 * rmse(talus.MLPRegressor(**options).fit(x, y), *test))
        self.assertLess(model.ranges_[0, 0], -0.99)

        checksum = model.checksum_
        with self.assertRaisesRegex(ValueError, "features"):
            model.partial_fit(x[:, :2], y)
        self.assertEqual(model.checksum_, checksum)
        self.assertLess(rmse(pickle.loads(pickle.dumps(model)).partial_fit(x, y), *test), 0.05)

    def test_a_few_more_rows_do_no_harm(self):
        table, test = reactions(1052), reactions(300, 2)
        model, errors = talus.MLPRegressor(hidden=(16, 16)), []
        for part in np.split(np.arange(1052), [1000, 1050, 1051]):
            model.partial_fit(table[["T", "c"]].iloc[part], table["rate"].iloc[part])
            errors.append(np.median(np.abs(model.predict(test[["T", "c"]]) / test["rate"] - 1)))
        self.assertLess(max(errors), 1.3 * errors[0], errors)

    def test_a_first_part_may_lack_classes(self):
        x, y = waves(600, 1)
        for names in (np.array(["low", "middle", "high"]), np.array([10, 2, 33])):
            labels = names[np.digitize(y, [0.7, 1.5])]
            model = talus.MLPClassifier()
            for part in np.split(np.argsort(y), 4):
                model.partial_fit(x[part], labels[part], classes=names)
            assert_array_equal(model.classes_, np.sort(names))
            self.assertGreater(model.score(x, labels), 0.9)

    def test_a_file_of_version_5(self):
        model = talus.load(DATA / "mlp-model-v5.safetensors")  # of reactions(1500), with residual sums
        test = reactions(50, 2)
        assert_allclose(model.predict(test), test["rate"], rtol=0.3)
        self.assertTrue(model.residual)
        assert_allclose(model.ranges_[0], [300, 1500], rtol=0.01)


if __name__ == "__main__":
    unittest.main()
