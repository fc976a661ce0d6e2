# Runs Kafka for the tests and Flink for the benchmark. tools/deps.py installs it in .deps/java.
name: sightline-java
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=21.0.9
  - maven=3.9.16
