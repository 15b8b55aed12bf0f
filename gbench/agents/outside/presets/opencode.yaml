program: opencode
install: npm install -g opencode-ai
providers:
  openai: {id: openai, package: openai, version: v1, thinking: {reasoningEffort: "{effort}", forceReasoning: true}}
  anthropic: {id: anthropic, package: anthropic, version: v1, thinking: {effort: "{effort}", thinking: {type: adaptive}}}
  gemini: {id: google, package: google, version: v1beta, thinking: {thinkingConfig: {thinkingLevel: "{effort}"}}}
  "*": {id: gbench, package: openai-compatible, version: v1, thinking: {reasoningEffort: "{effort}"}}
args: [run, --pure, --format=json, "--model={id}/{model}"]
answer: part.text
answer_after: step_start
efforts: [low, medium, high]
at_effort:
  files:
    home/.config/opencode/opencode.json: {provider: {"{id}": {models: {"{model}": {options: "{thinking}"}}}}}
env:
  OPENCODE_DISABLE_PROJECT_CONFIG: "1"
  OPENCODE_DISABLE_CLAUDE_CODE: "1"
  OPENCODE_DISABLE_EXTERNAL_SKILLS: "1"
  OPENCODE_DISABLE_DEFAULT_PLUGINS: "1"
  OPENCODE_DISABLE_MODELS_FETCH: "1"
  OPENCODE_DISABLE_LSP_DOWNLOAD: "1"
  npm_config_offline: "true"  # it would fetch its plugin package at each start
  npm_config_cache: "{folder}/npm"
machine_settings: [/etc/opencode, /Library/Application Support/opencode]
files:
  home/.config/opencode/opencode.json:
    autoupdate: false
    share: disabled
    snapshot: false
    lsp: false
    formatter: false
    enabled_providers: ["{id}"]
    small_model: "{id}/{model}"  # for titles. Another would need a price of its own
    # Denied, doom_loop would crash it when a reply has three equal calls.
    permission: {"*": deny, "gateway_*": allow, doom_loop: allow}
    provider:
      "{id}":
        npm: "@ai-sdk/{package}"
        options: {baseURL: "{base_url}/{version}", apiKey: "{key}"}
        models: {"{model}": {}}
    mcp:
      gateway: {type: remote, url: "{mcp_url}", oauth: false, timeout: "{tool_ms}"}
