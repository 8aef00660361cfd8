"""Trains a network in PyTorch, and writes viscosity.onnx. Needs torch, onnx and onnxscript."""

import torch
from torch import nn


def viscosity(x: torch.Tensor) -> torch.Tensor:
    """Of a made-up gas, by Sutherland's law, from its temperature and its density."""
    temperature, density = x[:, :1], x[:, 1:]
    return 0.1458 * temperature**1.5 / (temperature + 110.4) * (1 + 0.1 * density)


class Scaling(nn.Module):  # type: ignore[misc, unused-ignore]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return (x - torch.tensor([650.0, 1.0])) / torch.tensor([200.0, 0.3])


torch.manual_seed(1)
network = nn.Sequential(
    Scaling(), nn.Linear(2, 16), nn.Tanh(), nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 1)
)
optimizer = torch.optim.Adam(network.parameters(), 0.01)
schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, 5000)
for _ in range(5000):
    states = torch.tensor([300.0, 0.5]) + torch.tensor([700.0, 1.0]) * torch.rand(128, 2)
    optimizer.zero_grad()
    nn.functional.mse_loss(network(states), viscosity(states)).backward()
    optimizer.step()
    schedule.step()

torch.onnx.export(network.eval(), (states,), "viscosity.onnx", external_data=False)
