name: agentposture
description: Shows which AI coding agents will run what from this repository, by running them in a sandbox.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The folder to audit, from the workspace.
    default: .
  checks:
    description: Which of scan, wording, bleed, trace, mcp, guards and loop to run, separated by commas. `none` only sets up, for later steps.
    default: all
  agents:
    description: Each AGENT or AGENT@VERSION, separated by commas, or `all`. Empty for the policy's choice, or else six and any other with files here.
    default: ""
  programs:
    description: Programs that are installed on the runner, to lend to the sandbox read-only. Separate them by commas or lines.
    default: ""
  contact:
    description: The hosts whose remote MCP servers may be probed, separated by commas. `agentposture init` lists them.
    default: ""
  fail-on:
    description: The lowest level that fails the job (error, warning or never).
    default: error
  strict:
    description: Whether anything that was skipped or left out fails the job too.
    default: "false"
  fresh:
    description: Whether to run everything again, and reuse no saved result. A scheduled run always does.
    default: "false"
  config:
    description: A policy file to use in place of the repository's.
    default: ""
  base:
    description: What to compare with. `auto` finds the base of a pull request or merge group; `none` judges everything.
    default: auto
  upload:
    description: Whether to upload the SARIF to code scanning. If not, or if that fails, findings become annotations.
    default: "true"
  comment:
    description: "Whether to keep one short comment on the pull request up to date. It needs `pull-requests: write`."
    default: "false"
  category:
    description: Tells this analysis from others of the same commit. Each stage's name is added to it.
    default: ""
  model:
    description: A real model for the loop. None is contacted unless this is set.
    default: ""
  model-url:
    description: The base URL of that model's OpenAI-compatible or Anthropic API.
    default: ""
  model-api:
    description: That API's protocol (openai, responses or anthropic). Empty to tell it from the host.
    default: ""
  model-key:
    description: The key for that API. It never enters the sandbox.
    default: ""
  token:
    description: Used only to fetch the base into a shallow checkout, to ask who saved the results that are reused, and to comment.
    default: ${{ github.token }}

outputs:
  status:
    description: 0 if nothing reached the threshold, 1 for findings, 2 if the job could not be done.
    value: ${{ steps.audit.outputs.status || steps.first.outputs.status || steps.second.outputs.status }}
  findings:
    description: How many findings were judged. With a base, only new ones are.
    value: ${{ steps.audit.outputs.findings }}
  errors:
    description: How many of those are errors.
    value: ${{ steps.audit.outputs.errors }}
  warnings:
    description: How many of those are warnings.
    value: ${{ steps.audit.outputs.warnings }}
  open:
    description: How many findings there are, old and new.
    value: ${{ steps.audit.outputs.open }}
  ignored:
    description: How many findings the policy excused.
    value: ${{ steps.audit.outputs.ignored }}
  skipped:
    description: How many checks were skipped.
    value: ${{ steps.audit.outputs.skipped }}
  sarif-file:
    description: The SARIF report's path.
    value: ${{ steps.audit.outputs.sarif-file }}
  json-file:
    description: The JSON report's path.
    value: ${{ steps.audit.outputs.json-file }}
  html-file:
    description: The HTML report's path.
    value: ${{ steps.audit.outputs.html-file }}
  markdown-file:
    description: The Markdown report's path.
    value: ${{ steps.audit.outputs.markdown-file }}
  python:
    description: An interpreter for later steps to run `-I -m agentposture` with.
    value: ${{ steps.install.outputs.python }}

# Python runs isolated (-I) and outside the checkout, so that no file there can change what is installed or imported.
runs:
  using: composite
  steps:
    # It has no build for some self-hosted systems, and its builds may not start outside /opt/hostedtoolcache.
    # The machine's own python3 then stands in.
    - id: python
      continue-on-error: true
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install agentposture
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -c pass 2>/dev/null || PYTHON=python3
        "$PYTHON" -I "$GITHUB_ACTION_PATH/agentposture/action/install.py"

    - id: prepare
      name: Check the inputs and the sandbox
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_AGENTS: ${{ inputs.agents }}
        INPUT_PROGRAMS: ${{ inputs.programs }}
      run: '"$PYTHON" -I -m agentposture.action prepare'

    - if: steps.prepare.outputs.checkout == 'true'
      uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      with:
        persist-credentials: false

    # With nothing to audit, it is the job's later steps that download, so these are saved when the job ends.
    - if: steps.prepare.outputs.agents-key != '' && inputs.checks == 'none'
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.agents-path }}
        key: ${{ steps.prepare.outputs.agents-key }}-${{ github.job }}

    - if: inputs.checks == 'none'
      uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.encoder-path }}
        key: ${{ steps.prepare.outputs.encoder-key }}-${{ github.job }}

    - id: results
      if: steps.prepare.outputs.results-key != '' && inputs.checks != 'none'
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.results-path }}
        key: ${{ steps.prepare.outputs.results-key }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.prepare.outputs.results-key }}

    # Most changes end here. An attempt stops as soon as a stage wants a large download, which is then restored.
    - id: first
      if: inputs.checks != 'none'
      name: Audit with the saved results
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUTS: ${{ toJSON(inputs) }}
        RESTORED_RESULTS: ${{ steps.results.outputs.cache-matched-key }}
        WITHHELD: encoder agents
      run: 'exec "$PYTHON" -I -m agentposture.action attempt'

    - id: encoder
      if: steps.first.outputs.wants != '' && steps.prepare.outputs.encoder-key != ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.encoder-path }}
        key: ${{ steps.prepare.outputs.encoder-key }}

    - id: second
      if: steps.first.outputs.wants == 'encoder'
      name: Audit with the encoder
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUTS: ${{ toJSON(inputs) }}
        RESTORED_RESULTS: ${{ steps.results.outputs.cache-matched-key }}
        WITHHELD: agents
      run: 'exec "$PYTHON" -I -m agentposture.action attempt'

    - id: agents
      if: (steps.first.outputs.wants == 'agents' || steps.second.outputs.wants == 'agents') && steps.prepare.outputs.agents-key != ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.agents-path }}
        key: ${{ steps.prepare.outputs.agents-key }}

    - id: audit
      if: inputs.checks != 'none'
      name: Audit with the agents, if they are wanted
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUTS: ${{ toJSON(inputs) }}
        RESTORED_RESULTS: ${{ steps.results.outputs.cache-matched-key }}
        DONE: ${{ steps.first.outputs.done || steps.second.outputs.done }}
      run: 'exec "$PYTHON" -I -m agentposture.action audit'

    # Saved here, since the cache action's own last step is left out when the job fails.
    - if: steps.audit.outputs.save-agents == 'true' && steps.agents.outcome == 'success' && steps.agents.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.agents-path }}
        key: ${{ steps.prepare.outputs.agents-key }}

    - if: steps.audit.outputs.save-encoder == 'true' && steps.encoder.outcome == 'success' && steps.encoder.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.encoder-path }}
        key: ${{ steps.prepare.outputs.encoder-key }}

    - if: steps.audit.outputs.save-results == 'true' && steps.results.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.prepare.outputs.results-path }}
        key: ${{ steps.prepare.outputs.results-key }}${{ github.run_id }}-${{ github.run_attempt }}

    - id: upload
      if: steps.audit.outputs.upload == 'true'
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@ff2f1c621b7f889edc0d3c761ac2e6a3f8cdb0dd # v4.37.7
      with:
        sarif_file: ${{ steps.audit.outputs.sarif-file }}
        checkout_path: ${{ steps.audit.outputs.root }}

    - name: Apply the threshold
      if: inputs.checks != 'none'
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        REPORT: ${{ steps.audit.outputs.json-file }}
        STATUS: ${{ steps.audit.outputs.status }}
        UPLOAD: ${{ steps.upload.outcome }}
      run: '"$PYTHON" -I -m agentposture.action conclude'
