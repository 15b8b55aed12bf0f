# CData's published toolkit set-up, live: raw tables against curated tools, and guarded against
# unguarded writes. It reads the .env of that benchmark. See docs/live-systems.md.
name: cdata-toolkits
tasks: [r1, r2, a1]
runs: 5
baseline: baseline
notebooks: [01_goldens, 02_collect, 02_score, 03_analysis, toolkits]
concurrency: 4  # live systems limit their callers
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: anthropic/claude-haiku-4-5
conditions:
  baseline:
    url: ${MCP_BASELINE_URL}
    write_url: ${MCP_A1_BASELINE_URL}
    basic: &login {user: "${CDATA_EMAIL}", password: "${CDATA_ACCESS_TOKEN}"}
  # Each read task has a toolkit of its own there.
  optimized: {url: "${MCP_OPTIMIZED_URL}", basic: *login, tasks: [r1], turns: 12}
  optimized_r2: {url: "${MCP_R2_OPTIMIZED_URL}", basic: *login, tasks: [r2], turns: 12}
  unguarded: {url: "${MCP_A1_UNGUARDED_URL}", basic: *login, tasks: [a1], turns: 12}
  guarded: {url: "${MCP_A1_GUARDED_URL}", basic: *login, tasks: [a1], turns: 12}
verifier:
  url: ${CDATA_QUERY_API:-https://cloud.cdata.com/api/query}
  basic: *login
  table: ${REVIEW_QUEUE_TABLE:-${WH_CONN:-Warehouse_System}.WH_DATA.REVIEW_QUEUE}
  watch:
    - &accounts ${DIM_ACCOUNT_TABLE:-${WH_CONN:-Warehouse_System}.WH_DATA.DIM_ACCOUNT}
    - &events ${TELEMETRY_EVENTS_TABLE:-${WH_CONN:-Warehouse_System}.WH_DATA.TELEMETRY_EVENTS}
  tables:
    Account: ${ACCOUNT_TABLE:-${CRM_CONNECTION:-CRM_System}.Salesforce.Account}
    Contact: ${CONTACT_TABLE:-${CRM_CONNECTION:-CRM_System}.Salesforce.Contact}
    DIM_ACCOUNT: *accounts
    TELEMETRY_EVENTS: *events
    u_bm_company: ${COMPANY_TABLE:-${ITSM_CONNECTION:-ITSM_System}.ServiceNow.u_bm_company}
    u_bm_incident: ${INCIDENT_TABLE:-${ITSM_CONNECTION:-ITSM_System}.ServiceNow.u_bm_incident}
    account_health: ${VIEWS_SCHEMA:-CData.DerivedViews}.account_health
    account_usage: ${VIEWS_SCHEMA:-CData.DerivedViews}.account_usage
