# The gateway study at three sizes of generated data and three limits on a tool result. All nine
# points share budget_usd. r2 and a1 work too; each task adds about as much time as r1 takes.
name: scaling
tasks: [r1]
runs: 3
baseline: passthrough
notebooks: [scaling]
sweep:
  accounts: [120, 1200, 12000]
  result_chars: [4000, 8000, 32000]
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: reference/frugal
  - id: reference/thorough
conditions:
  federated: {lab: federated}
  passthrough: {lab: passthrough}
