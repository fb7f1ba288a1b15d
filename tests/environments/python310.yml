channels: [conda-forge]
dependencies:
  - python=3.10
  - pip
  - exceptiongroup
