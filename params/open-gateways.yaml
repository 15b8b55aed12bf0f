# Three real open-source gateways in front of the lab's three servers, beside the lab's own two.
# Each is installed on first use into an environment of its own. See docs/conditions.md.
name: open-gateways
tasks: [r1, r2, a1]
runs: 5
baseline: passthrough
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: reference/frugal
conditions:
  passthrough: {lab: passthrough}
  federated: {lab: federated}
  litellm: {gateway: litellm}
  fastmcp: {gateway: fastmcp}
  contextforge: {gateway: contextforge}
  # ContextForge drops the servers' instructions, so here gbench gives the model the context itself.
  contextforge-with-context: {gateway: contextforge, context: lab}
