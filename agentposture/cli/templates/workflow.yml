name: agentposture

on:
  pull_request:
  merge_group:
  push:
    branches: [BRANCH]
  schedule:
    - cron: "17 5 * * 1" # a server can change without any commit

permissions: {}

jobs:
  audit:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      security-events: write # to upload the SARIF
      actions: read # the upload needs it in a private repository
      pull-requests: write # to keep one comment up to date
    steps:
      - uses: ACTION
        with:
          comment: true
