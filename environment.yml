# From a clone: micromamba create -f environment.yml, micromamba activate evsim, evsim lab
name: evsim
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - anywidget
  - ipywidgets
  - jupyterlab
  - matplotlib-base
  - pandas
  - pip
  # pyproject.toml has the bounds, and brings the rest, mini-racer included.
  - pip:
      - .[lab]
