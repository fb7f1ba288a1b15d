"""Threads train their own models while the main thread forks loader workers."""
import threading

import torch
from torch import nn
from torch.utils.data import DataLoader

torch.manual_seed(0)
data = torch.randn(32, 4)
models = nn.ModuleList(nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)) for _ in range(3))


def train(model):
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(40):
        optimizer.zero_grad()
        nn.MSELoss()(model(data), data).backward()
        optimizer.step()


def augment(rows):
    return nn.Tanh()(torch.stack(rows)).mul_(2)


threads = [threading.Thread(target=train, args=(model,)) for model in models]
for thread in threads:
    thread.start()
for _ in range(2):
    print(sum(DataLoader(data, batch_size=8, num_workers=2, collate_fn=augment)).sum().item())
for thread in threads:
    thread.join()
