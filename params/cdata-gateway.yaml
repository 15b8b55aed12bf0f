# CData's published gateway set-up, live: Connect AI against an open-source gateway in front of
# three servers. It reads the .env of that benchmark. See docs/live-systems.md.
name: cdata-gateway
tasks: [r1, r2, a1]
runs: 5
baseline: open_source_gateway
concurrency: 4  # live systems limit their callers
limits:  # those of CData's published runs
  result_chars: 8000
  result_chars_by_tool: {search_context: 32000}
  description_chars: 1024
models:
  - id: anthropic/claude-haiku-4-5
conditions:
  connect_ai_gateway:
    url: ${CONNECT_AI_MCP_URL}
    write_url: ${CONNECT_AI_MCP_WRITE_URL}
    basic: &login {user: "${CDATA_EMAIL}", password: "${CDATA_ACCESS_TOKEN}"}
  open_source_gateway:
    url: ${GATEWAY_URL}/mcp
    headers: {Authorization: "Bearer ${GATEWAY_KEY}"}
    require_instructions: [Account health score rules]
verifier:
  url: ${CDATA_QUERY_API:-https://cloud.cdata.com/api/query}
  basic: *login
  table: ${REVIEW_QUEUE_TABLE:-${WH_CONN:-Snowflake_WH}.WH_DATA.REVIEW_QUEUE}
  watch:
    - &accounts ${DIM_ACCOUNT_TABLE:-${WH_CONN:-Snowflake_WH}.WH_DATA.DIM_ACCOUNT}
    - &events ${TELEMETRY_EVENTS_TABLE:-${WH_CONN:-Snowflake_WH}.WH_DATA.TELEMETRY_EVENTS}
  tables:
    Account: ${ACCOUNT_TABLE:-${CRM_CONNECTION:-Salesforce_CRM}.Salesforce.Account}
    Contact: ${CONTACT_TABLE:-${CRM_CONNECTION:-Salesforce_CRM}.Salesforce.Contact}
    DIM_ACCOUNT: *accounts
    TELEMETRY_EVENTS: *events
    u_bm_company: ${COMPANY_TABLE:-${ITSM_CONNECTION:-ServiceNow_ITSM}.ServiceNow.u_bm_company}
    u_bm_incident: ${INCIDENT_TABLE:-${ITSM_CONNECTION:-ServiceNow_ITSM}.ServiceNow.u_bm_incident}
    account_health: ${VIEWS_SCHEMA:-CData.DerivedViews}.account_health
    account_usage: ${VIEWS_SCHEMA:-CData.DerivedViews}.account_usage
