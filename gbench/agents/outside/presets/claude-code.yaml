# Written from Claude Code's documentation, and never run.
program: claude
install: npm install -g @anthropic-ai/claude-code
providers: {anthropic: {}}
args:
  - --print
  - --model={model}
  - --tools=ToolSearch  # of its own tools, only the one that finds the server's
  - --allowedTools=mcp__gateway
  - --permission-mode=dontAsk
  - --mcp-config={folder}/mcp.json
  - --strict-mcp-config
  - --setting-sources=user
  - --disable-slash-commands
  - --no-session-persistence
env:
  ANTHROPIC_BASE_URL: "{base_url}"
  ANTHROPIC_API_KEY: "{key}"
  ANTHROPIC_DEFAULT_HAIKU_MODEL: "{model}"  # for side requests. Another would need its own price
  CLAUDE_CONFIG_DIR: "{folder}/home/.claude"
  ENABLE_TOOL_SEARCH: "true"  # its default, but for any address other than Anthropic's
  MCP_TIMEOUT: "120000"
  MCP_TOOL_TIMEOUT: "{tool_ms}"
  # Only for a prompt with an @file, since a server's instructions may come as an attachment too.
  CLAUDE_CODE_DISABLE_ATTACHMENTS: "{mentions}"
  CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1"
  CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1"
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1"
efforts: [low, medium, high, xhigh, max]
at_effort: {env: {CLAUDE_CODE_EFFORT_LEVEL: "{effort}"}}
machine_settings:
  - /etc/claude-code
  - /Library/Application Support/ClaudeCode
  - /Library/Managed Preferences/com.anthropic.claudecode.plist
files:
  mcp.json: {mcpServers: {gateway: {type: http, url: "{mcp_url}"}}}
