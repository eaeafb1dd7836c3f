# What conda-forge does best: Python, CPU torch, the compiled libraries and spaCy's English model.
# pip adds the rest from pyproject.toml. The venv route reads its torch release from here too.
name: graph-ner
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pytorch-cpu=2.13.0
  - matplotlib-base
  - numpy>=2
  - scikit-learn
  - spacy=3.8
  - spacy-model-en_core_web_lg=3.8
  - pip
  - pip:
      # DGL 1.1 comes this way: conda-forge's dgl pins torch 2.3 and pulls in TensorFlow.
      - --editable .[dev]
