# The same tasks and the same context through two gateways. The scripted reference agents need no
# key; add a language model with `gbench run --model anthropic/claude-haiku-4-5`.
name: gateway
tasks: [r1, r2, a1]
runs: 5
baseline: passthrough
models:
  - id: reference/frugal
  - id: reference/thorough
  - id: reference/careless
conditions:
  federated: {lab: federated}
  passthrough: {lab: passthrough}
