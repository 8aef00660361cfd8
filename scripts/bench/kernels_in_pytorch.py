"""`talus bench kernels` in PyTorch. Each function makes the data, and returns the work."""

from collections.abc import Callable

import torch


def skewed_rows(device: str, rows: int, columns: int, dtype: torch.dtype) -> torch.Tensor:
    """As those of `talus bench kernels`: 16 ones in a row, in columns that follow Zipf's law."""
    indices = ((columns - 16) ** torch.rand(rows, 16, device=device)).long()
    indices[:, 0] = 0
    indices = indices.sort().values + torch.arange(16, device=device)
    starts = torch.arange(0, 16 * rows + 1, 16, device=device)
    ones = torch.ones(16 * rows, dtype=dtype, device=device)
    return torch.sparse_csr_tensor(starts, indices.ravel(), ones, (rows, columns))


def transposed(rows: torch.Tensor) -> torch.Tensor:
    return rows.t().to_sparse_csr()


def sparse_layer(device: str, scale: float) -> Callable[[], object]:
    """The gradient of a sum of embeddings, as a dense matrix."""
    rows = skewed_rows(device, 1024, round(1e5 * scale), torch.float32)
    weights = torch.zeros(rows.shape[1], 256, device=device, requires_grad=True)
    sums = torch.nn.functional.embedding_bag(
        rows.col_indices(), weights, rows.crow_indices()[:-1], mode="sum"
    )
    deltas = torch.randn_like(sums)
    return lambda: torch.autograd.grad(sums, weights, deltas, retain_graph=True)


def softmax_gradient(x: torch.Tensor, x_transposed: torch.Tensor, classes: int) -> Callable[[], object]:
    weights = torch.zeros(x.shape[1], classes, dtype=x.dtype, device=x.device)
    labels = torch.nn.functional.one_hot(torch.arange(x.shape[0], device=x.device) % classes).to(x.dtype)
    return lambda: x_transposed @ ((x @ weights).softmax(1) - labels)


def sparse_softmax(device: str, scale: float) -> Callable[[], object]:
    x = skewed_rows(device, round(1e6 * scale), round(1e5 * scale), torch.float64)
    return softmax_gradient(x, transposed(x), 10)


def narrow_softmax(device: str, scale: float) -> Callable[[], object]:
    x = torch.randn(round(4e6 * scale), 8, dtype=torch.float64, device=device)
    return softmax_gradient(x, x.T, 3)


def recommend(device: str, scale: float) -> Callable[[], object]:
    """Unlike Talus, it has no biases, and does not score the best again in double precision."""
    users, items = (torch.randn(round(count * scale), 128, device=device) for count in (5e4, 1e5))
    return lambda: [(batch @ items.T).topk(10).indices.cpu() for batch in users.split(4096)]


def als(device: str, scale: float) -> Callable[[], object]:
    """For each side: the Gram matrix, and two steps of conjugate gradients from a residual."""
    counts = (round(2e5 * scale), max(1000, round(5e4 * scale)))
    long_rows = skewed_rows(device, counts[0] * 50 // 16, counts[1], torch.float32).to_sparse_coo()
    users, items = long_rows.indices()
    pairs = torch.stack([users % counts[0], items])
    likes = torch.sparse_coo_tensor(pairs, long_rows.values(), counts).coalesce().to_sparse_csr()
    sides = [torch.randn(count, 128, device=device) / 10 for count in counts]
    entries = [likes, transposed(likes)]

    def solve(liked: torch.Tensor, x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        gram = y.T @ y + torch.eye(128, device=device)

        def times(v: torch.Tensor) -> torch.Tensor:
            return v @ gram + torch.sparse.sampled_addmm(liked, v, y.T, beta=0) @ y

        direction = residual = 2 * (liked @ y) - times(x)
        for _ in range(2):
            product, size = times(direction), residual.square().sum(1, keepdim=True) + 1e-30
            length = size / ((direction * product).sum(1, keepdim=True) + 1e-30)
            x, residual = x + length * direction, residual - length * product
            direction = residual + residual.square().sum(1, keepdim=True) / size * direction
        return x

    return lambda: [solve(entries[side], sides[side], sides[1 - side]) for side in (1, 0)]


# By the names of `talus bench kernels`, at its sizes.
KERNELS = {work.__name__: work for work in (sparse_layer, sparse_softmax, narrow_softmax, recommend, als)}
