"""Tensors that are not plain CPU memory."""
import warnings

import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.utils._pytree import tree_map_only

warnings.simplefilter("ignore")
torch.manual_seed(0)
dense = torch.randn(4, 4).relu()

with torch.device("meta"):
    abstract = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4))
    abstract(torch.randn(2, 4)).sum().backward()
with FakeTensorMode():
    fake = nn.Linear(4, 4)(torch.ones(2, 4))
    fake.sum().backward()
print(fake.shape)

for sparse in (dense.to_sparse(), dense.to_sparse_csr(), dense.to_sparse_bsc((2, 2))):
    print((sparse * 2).to_dense().sum().item())
table = nn.Embedding(9, 3, sparse=True)
optimizer = torch.optim.SparseAdam(table.parameters())
for _ in range(2):
    table(torch.tensor([1, 1, 4])).sum().backward()
    optimizer.step()

for layout in (torch.strided, torch.jagged):
    nested = torch.nested.nested_tensor([dense[:2], dense[1:]], layout=layout)
    print([row.sum().item() for row in nn.Linear(4, 2)(nested).relu().unbind()])

quantised = torch.quantize_per_tensor(dense, 0.1, 0, torch.quint8)
print(quantised.relu().dequantize().sum().item())
print(dense.to_mkldnn().relu().to_dense().sum().item())
print(dense.to(torch.float8_e4m3fn).float().sum().item(), dense.to(torch.complex32).shape)
print((torch.complex(dense, dense).conj().imag * 2).sum().item())
print((torch._efficientzerotensor(4) + dense).sum().item())
print(torch.ones([1] * 20 + [2]).add(1).sum().item(), torch.ones(0, 3).exp().sum().item())
print(torch._lazy_clone(dense).add_(1).sum().item())

shrunk = torch.ones(1 << 20)
shrunk.untyped_storage().resize_(0)
print(torch.full_like(shrunk, 1.0).sum().item())
del shrunk


class Wrapper(torch.Tensor):
    @staticmethod
    def __new__(cls, inner):
        wrapper = torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype)
        wrapper.inner = inner
        return wrapper

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        args, kwargs = tree_map_only(Wrapper, lambda value: value.inner, (args, kwargs or {}))
        return tree_map_only(torch.Tensor, Wrapper, func(*args, **kwargs))


class Counted(torch.Tensor):
    calls = 0

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        cls.calls += 1
        return super().__torch_function__(func, types, args, kwargs)


print((Wrapper(dense).exp() @ dense).inner.sum().item())
layer = nn.Linear(4, 4)
layer.register_buffer("counted", dense.as_subclass(Counted))
print(layer(layer.counted).sum().item(), Counted.calls)
del layer
