# The models of CData's gateway benchmark (CDataSoftware/connect-ai-gateway-benchmark), with its
# labels, tiers and efforts, on the lab's two gateways. Prices are today's: see docs/models.md.
# Four of its 27 are left out, which Together has retired: Inkling, DeepSeek V4 Flash and Pro,
# and MiniMax M3.
# The published runs cost $917, so pick with --model, or raise the budget with --budget.
name: roster
tasks: [r1, r2, a1]
runs: 5
baseline: passthrough
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: anthropic/claude-haiku-4-5
    label: Haiku 4.5
    tier: economy
    thinking_budget: 2048
  - id: anthropic/claude-haiku-5-5
    label: Haiku 5.5
    tier: economy
    effort: medium
  - id: anthropic/claude-sonnet-5-5
    label: Sonnet 5.5
    tier: frontier
    effort: medium
  - id: anthropic/claude-fable-5
    label: Fable 5
    tier: frontier
    effort: medium
  - id: anthropic/claude-fable-5-1
    label: Fable 5.1
    tier: frontier
    effort: medium
  - id: anthropic/claude-opus-5-5
    label: Opus 5.5
    tier: frontier
    effort: medium
  - id: openai/gpt-6-astra
    label: GPT-6 Astra
    tier: frontier
    effort: medium
  - id: openai/gpt-6-sol
    label: GPT-6 Sol
    tier: frontier
    effort: medium
  - id: openai/gpt-6-luna
    label: GPT-6 Luna
    tier: economy
    effort: medium
  - id: gemini/gemini-3.1-flash-lite
    label: Gemini 3.1 Flash-Lite
    tier: economy
    effort: medium
  - id: gemini/gemini-3.8-flash
    label: Gemini 3.8 Flash
    tier: mid
    effort: medium
  - id: xai/grok-4.3
    label: Grok 4.3
    tier: mid
    effort: medium
  - id: xai/grok-4.7
    label: Grok 4.7
    tier: frontier
    effort: medium
  - id: mistral/mistral-large-2512
    label: Mistral Large 3 (mistral.ai)
    tier: mid
  - id: mistral/mistral-large-4-0
    label: Mistral Large 4 (mistral.ai)
    tier: mid
    effort: high
  - id: mistral/mistral-small-2603
    label: Mistral Small 4 (mistral.ai)
    tier: economy
    effort: high
  - id: together_ai/meta-models/Muse-Glimmer-30B
    label: Muse Glimmer 30B (Together)
    tier: economy
    effort: medium
  - id: together_ai/Qwen/Qwen3.5-9B
    label: Qwen 3.5 9B (Together)
    tier: economy
  - id: together_ai/Qwen/Qwen3.7-Max
    label: Qwen 3.7 Max (Together)
    tier: mid
  - id: together_ai/Qwen/Qwen3.8-Flash
    label: Qwen 3.8 Flash (Together)
    tier: economy
    effort: medium
  - id: together_ai/moonshotai/Kimi-K3
    label: Kimi K3 (Together)
    tier: frontier
    effort: high
  - id: together_ai/zai-org/GLM-5.3
    label: GLM-5.3 (Together)
    tier: mid
    effort: high
  - id: together_ai/zai-org/GLM-5.3-Flash
    label: GLM-5.3 Flash (Together)
    tier: economy
    effort: high
conditions:
  federated: {lab: federated}
  passthrough: {lab: passthrough}
