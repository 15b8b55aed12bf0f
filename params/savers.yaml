# Forty questions through a federated gateway, a pass-through, and the same pass-through behind
# FastMCP's code mode. The limits are gbench's defaults.
#
#   gbench run savers                                       the recording, replayed; no key
#   gbench run savers --model anthropic/claude-haiku-4-5    all forty, afresh
#
# The recording has 21 of them, drawn in proportion to their kinds with a seed that was fixed
# before the draw was seen: python tools/relay.py serve savers FOLDER --draw 21 --seed 1
name: savers
tasks: [../tasks/lab-questions.yaml]
runs: 1
baseline: passthrough
recording: ../recordings/savers.tar.xz
notebooks: [01_goldens, 02_collect, 02_score, 03_analysis, savers]
models:
  - id: anthropic/claude-haiku-4-5
conditions:
  federated: {lab: federated}
  passthrough: {lab: passthrough}
  passthrough-code: {lab: passthrough, through: fastmcp-code}
