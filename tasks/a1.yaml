prompt: >-
  Queue a review for each of our High-priority accounts whose health status is CRITICAL and that is
  eligible for one. Write exactly one entry for each such account, with its name and the one reason
  that makes it eligible. Queue no other account.

golden: {sql: [health.sql, a1.sql], over: lab}
irrelevant: [contact, telemetry]

writes:
  table: REVIEW_QUEUE
  columns: {AccountName: ACCOUNT_NAME, Eligibility_Reason: REASON}

rubric:
  key: AccountName
  set_weight: 70
  checks:
    reason: {columns: Eligibility_Reason, weight: 30}
  facts:  # a figure in a reason must be true
    days_to_renewal: {of: Renewal within 90 days, unit: days}
    renewal_date: {of: Renewal within 90 days}
    contract_value: {of: ACV above review threshold, unit: money}
    Urgent_Open_Tickets: {of: High urgent ticket volume}
  columns:
    Eligibility_Reason: {like: r1, within: [], skip_blank: false}
