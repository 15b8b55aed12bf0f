# A study to start your own from: a file of questions, a client's config, and a gateway.
# Here gbench itself is each server. See docs/compare.md.
tasks: [../tasks/questions.csv]
runs: 3
budget_usd: 5
baseline: direct

models:
  - id: anthropic/claude-haiku-4-5

conditions:
  direct: {servers: servers.json}
  gateway: {command: gbench, args: [serve, federated, --stdio]}
