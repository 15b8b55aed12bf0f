program: codex
install: npm install -g @openai/codex
providers: {openai: {}}
args: [exec, --skip-git-repo-check, --ephemeral, --ignore-rules, "--model={model}"]
env:
  GBENCH_KEY: "{key}"
  CODEX_EXEC_SERVER_URL: none  # no file system
efforts: [none, minimal, low, medium, high, xhigh, max]
at_effort: {args: [--config, "model_reasoning_effort={effort}"]}
machine_settings: [/etc/codex, /Library/Managed Preferences/com.openai.codex.plist]
# Only its catalog of models says whether it offers the tool that edits files.
catalog: {args: [debug, models, --bundled], without: apply_patch_tool_type}
files:
  home/.codex/config.toml: |
    model_provider = "gbench"
    model_catalog_json = "../../catalog.json"
    approval_policy = "never"
    sandbox_mode = "read-only"
    web_search = "disabled"
    project_doc_max_bytes = 0
    project_root_markers = []
    check_for_update_on_startup = false
    cli_auth_credentials_store = "ephemeral"
    mcp_oauth_credentials_store = "file"
    analytics.enabled = false
    feedback.enabled = false
    otel.metrics_exporter = "none"
    skills.bundled.enabled = false
    skills.include_instructions = false

    [features]
    shell_tool = false
    shell_snapshot = false
    view_image = false
    image_generation = false
    browser_use = false
    computer_use = false
    apps = false
    plugins = false
    hooks = false
    memories = false
    daemon_auto_start = false
    unbounded_connection_retries = false

    [model_providers.gbench]
    name = "gbench"
    base_url = "{base_url}/v1"
    env_key = "GBENCH_KEY"
    wire_api = "responses"

    [mcp_servers.gateway]
    url = "{mcp_url}"
    required = true
    default_tools_approval_mode = "approve"
    startup_timeout_sec = 120
    tool_timeout_sec = {tool_seconds}
