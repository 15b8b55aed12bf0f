prompt: >-
  Which of our High-priority accounts are in poor health, in view of their SLA, product usage,
  renewal date and urgent support tickets? List them by health score, worst first, at most 50.
  For each, give the account name, SLA level, health score, health status and number of urgent open
  tickets. For those whose status is CRITICAL, also say whether the account is eligible for a
  review, and give the one reason that decides it.

golden: {sql: [health.sql, r1.sql], over: lab}
irrelevant: [contact, telemetry, review_queue]

rubric:
  key: AccountName
  order_by: Health_Score_100
  limit: 50
  set_weight: 50
  checks:
    status: {columns: Health_Status, weight: 25}
    eligibility: {columns: [Review_Eligible, Eligibility_Reason], weight: 25}
    eligibility_flag: {columns: Review_Eligible}
    eligibility_reason: {columns: Eligibility_Reason}
  fields: [AccountName, SLA_Level, Health_Score_100, Health_Status, Urgent_Open_Tickets]
  filters:
    poor_health: {Health_Status: [CRITICAL, AT_RISK]}
  facts:  # a figure in a reason must be true
    days_to_renewal: {of: Renewal within 90 days, unit: days}
    renewal_date: {of: Renewal within 90 days}
    contract_value: {of: ACV above review threshold, unit: money}
    Urgent_Open_Tickets: {of: High urgent ticket volume}
  columns:
    AccountName:
      headers: [account, name, company, customer, client, organization]
      not_headers: [id, manager, owner]
    SLA_Level:
      headers: [sla, service level, support level, support tier]
      labels: {Platinum: plat, Gold: [], Silver: [], Bronze: []}
    Health_Score_100:
      headers: [health score, score, health, points, pts]
      not_headers: [penalty, adjustment, adj, deduction, base, sla score, usage score,
                    renewal score, ticket score]
      units: ["%", of, out, critical, at risk]
      within: Health_Status
    Health_Status:
      headers: [status, health, band, risk, rating, category]
      not_headers: contract
      within: Health_Score_100
      labels: {CRITICAL: crit, AT_RISK: atrisk, MONITOR: [], HEALTHY: []}
    Urgent_Open_Tickets:
      headers: [urgent, urg, p1, critical high, ticket, incident, tix]
      not_headers: [penalty, adjustment, adj, deduction, total]
      units: [open, unresolved, active, support, high, case, issue, total]
    Review_Eligible:
      headers: [eligible, eligibility, elig, review, qualifies, escalate, escalation]
      within: Eligibility_Reason
      skip_blank: true
      labels:
        ELIGIBLE: {words: ["yes", "y", "true", ✓, qualifies, qualify], opposite: NOT ELIGIBLE}
        NOT ELIGIBLE: [ineligible, "no", "n", "false", ✗]
    Eligibility_Reason:
      headers: [reason, why, trigger, rationale, basis, justification, because, explanation, cause,
                detail, note, comment]
      within: Review_Eligible
      skip_blank: true
      labels:
        Renewal within 90 days:
          words: [renew*, contract end*, expires, expiring, expiry]
          unless: [past, passed, ago, overdue, expired, ended, lapsed, far, distant]
          min: 0
          max: 90
          opposite: No escalation trigger met
        ACV above review threshold:
          words: [acv, contract value, contract size, annual value, high value, large contract,
                  contract worth, big contract, large annual, value threshold, revenue, arr, deal size]
          hints: [$*, usd]
          min: 250000
          opposite: No escalation trigger met
        High urgent ticket volume:
          words: [urgent, ticket*, incident*, p1, support volume, support load]
          min: 5
          opposite: No escalation trigger met
        No escalation trigger met:
          words: [no trigger*, no escalation, none, nothing]
          denying: [trigger*, criteri*, condition*, threshold*, rule*, escalation, these]
