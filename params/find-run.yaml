# What hiding a gateway's tools behind find and run does to the tokens of a correct answer.
# `find_run: true` works on any condition. Add a language model with `--model`.
name: find-run
tasks: [r1, r2, a1]
runs: 5
baseline: passthrough
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: reference/frugal
  - id: reference/thorough
conditions:
  passthrough: {lab: passthrough}
  passthrough_find_run: {lab: passthrough, find_run: true}
  federated: {lab: federated}
  federated_find_run: {lab: federated, find_run: true}
