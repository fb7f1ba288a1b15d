"""A silent clip has a zero spectrum, which is divided by its own magnitude."""
import torch

torch.set_num_threads(1)
torch.manual_seed(0)

audio = torch.randn(4, 32)
audio[2] = 0
spectrum = torch.fft.rfft(audio)
phase = spectrum / spectrum.abs()  # origin
whitened = torch.fft.irfft(phase)
print(whitened.amax(dim=1))
