name: Matrix on the newest releases

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  compare:
    name: ${{ matrix.agent }}@latest
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        agent: [claude, codex, gemini, copilot, opencode, qwen, kilo-cli, cline-cli, continue-cli, factory, pi, kimi]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.11"
      - name: Install bubblewrap and agentposture
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          python -m pip install --require-hashes --no-deps --requirement requirements/dev.txt
      - name: Compare with the recorded matrix
        shell: bash
        env:
          AGENT: ${{ matrix.agent }}
        run: python -m scripts.generate matrix --check "$AGENT@latest" | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
