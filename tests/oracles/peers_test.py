"""Talus against scikit-learn, LIBLINEAR (through scikit-learn) and PyTorch. `.ci/full oracles` runs it."""

import unittest

import numpy as np
import torch
from harness import CliTest, public_data
from safetensors.numpy import load_file
from sklearn import datasets, metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

LIBSVM = public_data() / "libsvm"


class Peers(CliTest):
    def save(self, name, features, **more):
        header = [f"x{j}" for j in range(features.shape[1])] + list(more)
        table = np.column_stack([features, *more.values()])
        np.savetxt(self.folder / name, table, delimiter=",", header=",".join(header), comments="")

    def train(self, words, ranks=None):
        done = self.events(words, "--model", "m", ranks=ranks)["done"][0]
        return done, load_file(self.folder / "m")


class LinearModels(Peers):
    def test_l1_has_the_optimum_and_the_zeros_of_liblinear(self):
        for name, l1 in [("heart_scale", 0.02), ("a9a", 1e-3), ("a9a", 1 / 32561)]:
            x, y = datasets.load_svmlight_file(str(LIBSVM / name))
            x.indices, x.indptr = x.indices.astype(np.int32), x.indptr.astype(np.int32)
            peer = LogisticRegression(
                l1_ratio=1,
                C=1 / (l1 * len(y)),
                solver="liblinear",
                fit_intercept=False,
                tol=1e-6,
                max_iter=100,
            ).fit(x, y)
            theirs = peer.coef_[0]
            done, model = self.train(
                f"logreg train --train {LIBSVM / name} --no-intercept --no-standardize --l1 {l1}"
            )
            ours, best = (
                np.logaddexp(0, -y * (x @ w)).mean() + l1 * np.abs(w).sum()
                for w in (model["weights"], theirs)
            )
            print(name, l1, ours, best, done["nonzeros"], np.count_nonzero(theirs), done["iterations"])
            self.assertTrue(done["converged"])
            self.assertAlmostEqual(done["objective"], ours, places=12)
            self.assertLess(ours, best + 1e-9)
            if name == "heart_scale":  # the columns of a9a depend on each other, so it has many optima
                np.testing.assert_array_equal(model["weights"] == 0, theirs == 0)

    def test_multinomial_with_weights_and_standardization(self):
        x, y = datasets.load_wine(return_X_y=True)
        weights = np.random.default_rng(1).uniform(0, 3, len(y))
        self.save("wine.csv", x, w=weights, label=y)
        scaler = StandardScaler().fit(x)
        common = "logreg train --train wine.csv --weights w --standardize --intercept --tolerance 1e-10"
        for words, ranks, settings in [
            ("", None, {"C": 0.5}),
            ("--class-weight balanced --stragglers 1", 3, {"C": 0.5, "class_weight": "balanced"}),
            (
                f"--l1 {3 / weights.sum()} --lambda {0.5 / weights.sum()}",
                2,
                {"C": 0.25, "l1_ratio": 0.75, "solver": "saga"},
            ),
        ]:
            peer = LogisticRegression(tol=1e-11, max_iter=10**4, **settings)
            peer.fit(scaler.transform(x), y, sample_weight=weights)
            _, model = self.train(f"{common} {words}", ranks)
            np.testing.assert_allclose(model["weights"] * scaler.scale_, peer.coef_, atol=1e-5)
            np.testing.assert_array_equal(model["weights"] == 0, peer.coef_ == 0)

    def test_the_scores_of_each_class(self):
        x, y = datasets.load_digits(return_X_y=True)
        self.save("train.csv", x[:300], label=y[:300])
        self.save("test.csv", x[300:], label=y[300:])
        for kind in ("logreg", "mlp"):
            done, _ = self.train(f"{kind} train --train train.csv --test test.csv", 2)
            lines = self.talus(f"{kind} predict --model m --input test.csv").stdout.splitlines()[1:]
            predicted = [int(line.split(",")[0]) for line in lines]
            assessment = done["assessment"]
            np.testing.assert_array_equal(
                assessment["confusion"], metrics.confusion_matrix(y[300:], predicted)
            )
            ours = [[c[key] for c in assessment["classes"]] for key in ("precision", "recall", "f1", "rows")]
            np.testing.assert_allclose(ours, metrics.precision_recall_fscore_support(y[300:], predicted))


class Networks(Peers):
    def test_several_weighted_labels_with_clipping_and_warm_up_take_the_steps_of_pytorch(self):
        x, y = datasets.make_multilabel_classification(200, 10, n_classes=3, random_state=1)
        weights = np.random.default_rng(1).uniform(0, 3, len(y))
        self.save("train.csv", x, w=weights, a=y[:, 0], b=y[:, 1], c=y[:, 2])
        common = (
            "mlp train --train train.csv --label a,b,c --loss binary --weights w --hidden 16 "
            "--no-standardize "
            "--activation tanh "
            "--batch 200 --optimizer sgd --step 0.3 --clip-norm 0.8 --warmup-epochs 4"
        )
        _, start = self.train(f"{common} --epochs 0")
        network = torch.nn.Sequential(torch.nn.Linear(10, 16), torch.nn.Tanh(), torch.nn.Linear(16, 3))
        names = [f"layers.{layer}.{part}" for layer in (0, 1) for part in ("weight", "bias")]
        for name, parameter in zip(names, network.parameters(), strict=True):
            parameter.data = torch.tensor(start[name])
        optimizer = torch.optim.SGD(network.parameters(), lr=0.3, momentum=0.9)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(1, (step + 1) / 4))
        inputs, targets, shares = (
            torch.tensor(a, dtype=torch.float32) for a in (x, y, weights / weights.sum())
        )
        norms = []
        for _ in range(20):
            optimizer.zero_grad()
            losses = torch.nn.functional.binary_cross_entropy_with_logits(
                network(inputs), targets, reduction="none"
            )
            (losses.sum(1) @ shares).backward()
            norms.append(float(torch.nn.utils.clip_grad_norm_(network.parameters(), 0.8)))
            optimizer.step()
            schedule.step()
        self.assertTrue(min(norms) < 0.8 < max(norms), norms)
        for ranks in (None, 3):
            _, model = self.train(f"{common} --epochs 20", ranks)
            for name, parameter in zip(names, network.parameters(), strict=True):
                np.testing.assert_allclose(model[name], parameter.detach().numpy(), atol=1e-4)


class Branching(torch.nn.Module):
    def __init__(self):
        super().__init__()
        nn = torch.nn
        self.first, self.branch, self.last = nn.Linear(5, 8), nn.Linear(8, 8, bias=False), nn.Linear(9, 4)
        self.layer_norm, self.batch_norm = nn.LayerNorm(8), nn.BatchNorm1d(8)
        self.activations = nn.ModuleList(
            [
                nn.GELU(),
                nn.GELU("tanh"),
                nn.SiLU(),
                nn.Softplus(2),
                nn.Mish(),
                nn.ELU(),
                nn.SELU(),
                nn.PReLU(8),
            ]
            + [nn.LeakyReLU(), nn.Hardtanh(), nn.Softsign(), nn.Hardswish(), nn.Tanh(), nn.Dropout()]
        )

    def forward(self, x):
        h = self.batch_norm(self.first(2 * x - 1))
        h = h + self.branch(self.layer_norm(h))
        u, v = (sum(activation(h) for activation in self.activations) / 14).chunk(2, dim=1)
        y = self.last(torch.cat([u * v, x], -1)).clamp(min=-0.5)
        return torch.cat([torch.stack([y[:, 0], y[:, -1] ** 2], 1), y[:, [3, 1]].view(x.shape[0], -1)], 1)


class Surrogates(Peers):
    def test_both_exporters_give_the_values_and_the_jacobian_of_autograd(self):
        torch.manual_seed(1)
        network, x = Branching(), torch.randn(40, 5)
        network(x)  # which gives BatchNorm its statistics
        jacobian = torch.autograd.functional.jacobian(lambda x: network.eval()(x).sum(0), x)
        expected = torch.hstack([network(x), jacobian.transpose(0, 1).flatten(1)]).detach()
        np.save(self.folder / "x.npy", x)
        for how in [
            {"dynamo": True, "dynamic_shapes": [{0: "n"}]},
            {"dynamo": True},
            {"dynamo": False, "input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}},
            {"dynamo": False, "opset_version": 12},
        ]:
            with self.subTest(**how):
                torch.onnx.export(network, (x[:3],), self.folder / "m.onnx", verbose=False, **how)
                lines = self.talus("mlp predict --model m.onnx --input x.npy --jacobian").stdout.splitlines()
                np.testing.assert_allclose(np.loadtxt(lines[1:], delimiter=","), expected, atol=1e-5)

    def test_training_on_derivatives_takes_the_steps_of_autograd(self):
        x = torch.randn(50, 3, generator=torch.Generator().manual_seed(1))
        y, slope = x[:, 0] * x[:, 1].sin(), x[:, 0] * x[:, 1].cos()
        self.save("train.csv", x, y=y, slope=slope)
        common = (
            "mlp train --train train.csv --label y --derivative slope=y/x1 --hidden 8,8 --residual "
            "--no-standardize --activation gelu --batch 50 --optimizer sgd --momentum 0 --step 0.05"
        )
        _, start = self.train(f"{common} --epochs 0")
        parameters = {k: torch.tensor(v, requires_grad=True) for k, v in start.items() if "layers" in k}
        optimizer = torch.optim.SGD(parameters.values(), 0.05)

        def layer(n, h):
            return h @ parameters[f"layers.{n}.weight"].T + parameters[f"layers.{n}.bias"]

        for _ in range(10):
            h = torch.nn.functional.gelu(layer(0, x.requires_grad_()))
            value = layer(2, h + torch.nn.functional.gelu(layer(1, h)))[:, 0]
            (gradient,) = torch.autograd.grad(value.sum(), x, create_graph=True)
            optimizer.zero_grad()
            ((value - y) ** 2 + (gradient[:, 1] - slope) ** 2).mean().backward()
            optimizer.step()
        _, model = self.train(f"{common} --epochs 10", ranks=3)
        for name, parameter in parameters.items():
            np.testing.assert_allclose(model[name], parameter.detach().numpy(), atol=1e-5)


if __name__ == "__main__":
    unittest.main()
