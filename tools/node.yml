# Builds and checks the console. tools/deps.py installs it in .deps/node.
name: sightline-node
channels:
  - conda-forge
  - nodefaults
dependencies:
  - nodejs=24.16.0
