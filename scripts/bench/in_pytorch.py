"""The workloads as PyTorch runs them."""

import gzip
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch

IMAGES, LABELS = "train-images-idx3-ubyte.gz", "train-labels-idx1-ubyte.gz"


def median_seconds(device: str, work: Callable[[], object], rounds: int) -> float:
    seconds = []
    for _ in range(2 + rounds):
        start = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[2:])


def forward(network: torch.nn.Module, x: torch.Tensor, onednn: bool) -> torch.Tensor:
    """PyTorch multiplies with MKL, unless the input is in oneDNN's layout. Either can be the faster."""
    output: torch.Tensor = network(x.to_mkldnn()).to_dense() if onednn else network(x)
    return output


def updates(device: str, rows: int, columns: int, batch: int) -> float:
    """Updates a second of minibatch SGD at rank 128, with no biases and no adaptive step."""
    w, h = (torch.randn(count, 128, device=device) / 50 for count in (rows, columns))
    i, j = (torch.randint(count, (batch,), device=device) for count in (rows, columns))
    values = torch.randn(batch, device=device)

    def step() -> None:
        a, b = w[i], h[j]
        errors = 0.001 * (values - (a * b).sum(1))[:, None]
        w.index_add_(0, i, errors * b)
        h.index_add_(0, j, errors * a)

    return batch / median_seconds(device, step, 20)


def gradient_seconds(device: str, rows: int) -> float:
    x = torch.randn(rows, 100, dtype=torch.float64, device=device)
    y, weights = x[:, 0].sign(), x[0] / 10
    return median_seconds(device, lambda: x.T @ (-y * torch.sigmoid(-y * (x @ weights))), 20)


def reference_network_seconds(device: str, batch: int, iterations: int, onednn: bool = False) -> float:
    """Seconds for an iteration of `talus bench mlp`, in full single precision."""
    torch.set_float32_matmul_precision("highest")
    layers = [torch.nn.Linear(1024, width, bias=False) for width in [1024] * 6 + [1]]
    network = torch.nn.Sequential(*layers).to(device)
    optimizer = torch.optim.SGD(network.parameters(), 1e-10)
    x = torch.rand(batch, 1024, device=device, requires_grad=True)

    def step() -> None:
        optimizer.zero_grad()
        x.grad = None
        output = forward(network, x, onednn)
        output.backward(output.detach())
        optimizer.step()

    return median_seconds(device, step, iterations)


def fashion_epoch(folder: Path, onednn: bool) -> Callable[[], float]:
    """Returns a function that trains for an epoch, on tensors in memory, and gives its seconds."""

    def read(name: str, header: int) -> torch.Tensor:
        data = bytearray(gzip.decompress((folder / name).read_bytes()))
        return torch.frombuffer(data, dtype=torch.uint8, offset=header)

    pixels = read(IMAGES, 16)
    labels = read(LABELS, 8)
    x, y = pixels.reshape(-1, 784) / 255, labels.long()
    nn = torch.nn
    model = nn.Sequential(nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer = torch.optim.Adam(model.parameters(), 0.001, fused=True)

    def epoch() -> float:
        start = time.perf_counter()
        for batch in torch.randperm(len(y)).split(128):
            optimizer.zero_grad()
            nn.functional.cross_entropy(forward(model, x[batch], onednn), y[batch]).backward()
            optimizer.step()
        return time.perf_counter() - start

    return epoch
