channels: [conda-forge]
dependencies:
  - biome=2.4
