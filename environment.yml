# conda supplies Python and a CPU build of torch. pip then installs this checkout and its other dependencies.
name: spdlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pytorch-cpu
  - torchaudio
  - pip
  - pip:
      - --editable .
