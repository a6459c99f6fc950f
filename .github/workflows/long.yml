name: Long tests

on:
  schedule:
    - cron: "17 3 * * 6"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-latest
    timeout-minutes: 300
    steps:
      - uses: actions/checkout@v4
        with:
          # The first release is installed from the history.
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Make room for environments of several gigabytes
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      # Some tests run in namespaces of their own.
      - run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      # The test of Podman needs root.
      - run: sudo -E env "PATH=$PATH" bash .ci/run -s long

  windows:
    name: Windows under Wine
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: sudo -E env "PATH=$PATH" bash .ci/run -s windows -- -m long

  cluster:
    name: Kubernetes, Slurm and a remote BuildKit
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Make room for the nodes' images
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet /opt/ghc
      - run: sudo -E env "PATH=$PATH" bash .ci/run -s cluster
