- id: agentposture
  name: agentposture
  description: Stops a commit that adds risky configuration for AI coding agents.
  entry: agentposture scan --staged
  language: python
  # A `files` filter would miss links, their targets, deletions and the scripts behind hooks.
  always_run: true
  pass_filenames: false
  stages: [pre-commit, manual]
  minimum_pre_commit_version: "3.2.0"
