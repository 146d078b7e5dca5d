name: Quick tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.x"] # the oldest that Outlast supports, and the newest release
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Install bubblewrap, and allow it user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Outlast
        run: make .venv/.dev PYTHON=python
      - name: Try the sandbox
        run: .venv/bin/python -c "import os; from outlast.supervisor.sandbox.choose import choose; print(choose(os.environ).name)"
      # With CI set, a skipped test fails, and each system has tests that only the other can run.
      - name: Run the quick tests
        run: env -u CI make test
