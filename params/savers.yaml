# Forty questions through a federated gateway, a pass-through, and the same pass-through behind
# FastMCP's code mode. The limits are gbench's defaults.
#
# The blind runs take 21 of them, drawn in proportion to their kinds with a seed that was fixed
# before the draw was seen: python tools/relay.py serve savers FOLDER --draw 21 --seed 1
name: savers
tasks: [../tasks/lab-questions.yaml]
runs: 1
baseline: passthrough
models:
  - id: anthropic/claude-haiku-4-5
conditions:
  federated: {lab: federated}
  passthrough: {lab: passthrough}
  passthrough-code: {lab: passthrough, through: fastmcp-code}
