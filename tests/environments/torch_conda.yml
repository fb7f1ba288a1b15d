# Another minor version than in torch.txt. Unlike PyPI's build, this one takes protobuf, Abseil and
# the C++ library from shared libraries.
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch=2.9=cpu_generic*
  - numpy
