program: gemini
install: npm install -g @google/gemini-cli
providers: {gemini: {}}
args: [--output-format=json, "--model={model}"]
answer: response
env:
  GEMINI_API_KEY: "{key}"
  GOOGLE_GEMINI_BASE_URL: "{base_url}"
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_CLI_NO_RELAUNCH: "true"
  GEMINI_FORCE_FILE_STORAGE: "true"
  GEMINI_CLI_SYSTEM_SETTINGS_PATH: "{folder}/system.json"
  GEMINI_CLI_SYSTEM_DEFAULTS_PATH: "{folder}/defaults.json"
machine_settings: [/etc/gemini-cli/policies, /Library/Application Support/GeminiCli/policies]
efforts: [minimal, low, medium, high]
at_effort:
  files:
    home/.gemini/settings.json:
      modelConfigs:
        customOverrides:
          - match: {overrideScope: core}
            modelConfig: {generateContentConfig: {thinkingConfig: {thinkingLevel: "{EFFORT}"}}}
files:
  ignored: "*"
  home/.gemini/settings.json:
    security: {auth: {selectedType: gemini-api-key}}
    general: {enableAutoUpdate: false, enableAutoUpdateNotification: false, plan: {enabled: false}}
    privacy: {usageStatisticsEnabled: false}
    telemetry: {enabled: false}
    # Nothing above its folder is read, and no @name in a prompt is a file.
    context: {memoryBoundaryMarkers: [], fileFiltering: {customIgnoreFilePaths: [../ignored]}}
    skills: {enabled: false}
    hooksConfig: {enabled: false}
    experimental: {enableAgents: false, autoMemory: false}
    tools: {core: ["mcp_gateway_*"], useRipgrep: false}
    mcpServers:
      gateway: {httpUrl: "{mcp_url}", trust: true, timeout: "{tool_ms}"}
