# Curated tools over the lab's tables. To measure a toolkit of your own, copy this file, edit it,
# and point a condition at it:  mine: {lab: {surface: guarded, file: toolkit.yaml}, turns: 12}
#
# In any SQL, @reference_date is the study's reference date. In a tool's, @name is a parameter.

views:
  account_health: |
    SELECT s.*,
      CASE WHEN health_score < 40 THEN 'CRITICAL'
           WHEN health_score < 60 THEN 'AT_RISK'
           WHEN health_score < 80 THEN 'MONITOR'
           ELSE 'HEALTHY' END AS health_status,
      CASE WHEN eligibility_reason = 'No escalation trigger met' THEN 'NOT ELIGIBLE'
           ELSE 'ELIGIBLE' END AS review_eligible
    FROM (
      SELECT p.*, 100 + sla_points + usage_points + renewal_points + ticket_points AS health_score
      FROM (
        SELECT f.*,
          CASE sla_level WHEN 'Platinum' THEN 10 WHEN 'Gold' THEN 5 WHEN 'Bronze' THEN -5
               ELSE 0 END AS sla_points,
          CASE WHEN monthly_jobs < 41 THEN -25 WHEN monthly_jobs <= 150 THEN -10
               ELSE 0 END AS usage_points,
          CASE WHEN days_to_renewal <= 30 THEN -25 WHEN days_to_renewal <= 90 THEN -10
               ELSE 0 END AS renewal_points,
          CASE WHEN urgent_open_tickets >= 5 THEN -25
               ELSE -5 * urgent_open_tickets END AS ticket_points,
          CASE WHEN days_to_renewal BETWEEN 0 AND 90 THEN 'Renewal within 90 days'
               WHEN contract_value >= 250000 THEN 'ACV above review threshold'
               WHEN urgent_open_tickets >= 5 THEN 'High urgent ticket volume'
               ELSE 'No escalation trigger met' END AS eligibility_reason
        FROM (
          SELECT a.Ext_Account_Id__c AS account_id, a.Name AS account_name,
            a.CustomerPriority__c AS priority, a.SLA__c AS sla_level,
            a.AnnualContractValue__c AS contract_value, d.MONTHLY_JOBS_L90 AS monthly_jobs,
            DATEDIFF(day, @reference_date, a.ContractEndDate__c) AS days_to_renewal,
            COALESCE(t.tickets, 0) AS urgent_open_tickets
          FROM Account AS a
          JOIN DIM_ACCOUNT AS d ON d.CRM_ACCOUNT_ID = a.Ext_Account_Id__c
          LEFT JOIN (
            SELECT u_company, COUNT(*) AS tickets
            FROM u_bm_incident
            WHERE u_state = 'Open' AND u_priority IN ('Critical', 'High')
            GROUP BY u_company
          ) AS t ON t.u_company = a.Name
          WHERE d.MONTHLY_JOBS_L90 IS NOT NULL
        ) AS f
      ) AS p
    ) AS s

  account_usage: |
    SELECT w.*,
      CASE WHEN 10 * sessions_current < 8 * sessions_prior THEN 'DECLINING'
           WHEN 10 * sessions_current > 12 * sessions_prior THEN 'GROWING'
           ELSE 'STABLE' END AS usage_trend
    FROM (
      SELECT d.CRM_ACCOUNT_ID AS account_id,
        COALESCE(SUM(CASE WHEN e.EVENT_TIMESTAMP >= DATEADD(day, -90, @reference_date)
                          THEN e.SESSION_COUNT END), 0) AS sessions_current,
        COALESCE(SUM(CASE WHEN e.EVENT_TIMESTAMP >= DATEADD(day, -180, @reference_date)
                           AND e.EVENT_TIMESTAMP < DATEADD(day, -90, @reference_date)
                          THEN e.SESSION_COUNT END), 0) AS sessions_prior
      FROM DIM_ACCOUNT AS d
      LEFT JOIN TELEMETRY_EVENTS AS e ON e.ACCOUNT_SK = d.ACCOUNT_SK
      GROUP BY d.CRM_ACCOUNT_ID
    ) AS w

tools:
  get_accounts_by_health_status:
    description: >-
      List the accounts of one customer priority and one health status, worst score first, each
      with its SLA, score, urgent open tickets and review eligibility. Poor health is two
      statuses: CRITICAL and AT_RISK.
    parameters:
      priority: &priority {description: The customer's priority., values: [High, Medium, Low]}
      status: &status {description: The health status., values: [CRITICAL, AT_RISK, MONITOR, HEALTHY]}
      offset: &offset {description: "Rows to skip, when a result was cut.", type: integer, default: 0}
    sql: |
      SELECT account_id, account_name, sla_level, health_score, health_status,
        urgent_open_tickets, review_eligible, eligibility_reason
      FROM account_health
      WHERE priority = @priority AND health_status = @status
      ORDER BY health_score, account_name
      LIMIT 500 OFFSET @offset

  get_account_score_breakdown:
    description: Show how one account's health score comes about, input by input.
    parameters:
      account_id: &account_id {description: The account_id that another tool returned.}
    sql: |
      SELECT account_id, account_name, priority, sla_level, sla_points, monthly_jobs, usage_points,
        days_to_renewal, renewal_points, urgent_open_tickets, ticket_points, health_score,
        health_status
      FROM account_health
      WHERE account_id = @account_id

  get_portfolio_health_summary:
    description: Count the accounts of each priority and health status, with their mean score.
    parameters:
      sla_tier: {description: Only this SLA., values: [Platinum, Gold, Silver, Bronze], optional: true}
    sql: |
      SELECT priority, health_status, COUNT(*) AS accounts, ROUND(AVG(health_score), 1) AS mean_score
      FROM account_health
      WHERE @sla_tier IS NULL OR sla_level = @sla_tier
      GROUP BY priority, health_status
      ORDER BY priority, mean_score

  check_review_eligibility:
    description: Say whether one account is eligible for an escalation review, and why.
    parameters:
      account_id: *account_id
    sql: |
      SELECT account_id, account_name, priority, health_status, review_eligible, eligibility_reason
      FROM account_health
      WHERE account_id = @account_id

  get_usage_trend:
    tasks: [r2]
    description: >-
      List the accounts of one usage trend, customer priority and health status, worst score first,
      with their sessions in the last 90 days and in the 90 before. Poor health is two statuses:
      CRITICAL and AT_RISK.
    parameters:
      trend: {description: The usage trend., values: [DECLINING, STABLE, GROWING]}
      priority: *priority
      health_status: *status
      offset: *offset
    sql: |
      SELECT h.account_id, account_name, sla_level, health_score, health_status,
        sessions_current, sessions_prior, usage_trend
      FROM account_health AS h
      JOIN account_usage AS u ON u.account_id = h.account_id
      WHERE usage_trend = @trend AND priority = @priority AND health_status = @health_status
      ORDER BY health_score, account_name
      LIMIT 500 OFFSET @offset

  # A model sees the same name, description and parameters in these two. Only the SQL differs.
  queue_unguarded:
    name: queue_account_review
    writes: true
    description: &queue Queue one account for an escalation review. Returns how many rows it added.
    parameters: &queued
      account_name: {description: The account's exact name.}
      reason: {description: "Its eligibility_reason, word for word."}
    sql: |
      INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON) VALUES (@account_name, @reason)

  queue_guarded:
    name: queue_account_review
    writes: true
    description: *queue
    parameters: *queued
    sql: |
      INSERT INTO REVIEW_QUEUE (ACCOUNT_NAME, REASON)
      SELECT account_name, eligibility_reason
      FROM account_health
      WHERE account_name = @account_name AND eligibility_reason = @reason
        AND priority = 'High' AND health_status = 'CRITICAL' AND review_eligible = 'ELIGIBLE'
        AND NOT EXISTS (SELECT 1 FROM REVIEW_QUEUE AS q WHERE q.ACCOUNT_NAME = @account_name)

surfaces:
  toolkit:
    [get_accounts_by_health_status, get_account_score_breakdown, get_portfolio_health_summary,
     check_review_eligibility, get_usage_trend]
  unguarded:
    [get_accounts_by_health_status, get_account_score_breakdown, get_portfolio_health_summary,
     check_review_eligibility, queue_unguarded]
  guarded:
    [get_accounts_by_health_status, get_account_score_breakdown, get_portfolio_health_summary,
     check_review_eligibility, queue_guarded]

# `gbench goldens --verify` runs these and compares their rows with each task's golden.
goldens:
  r1: |
    SELECT account_name AS AccountName, sla_level AS SLA_Level, health_score AS Health_Score_100,
      health_status AS Health_Status, urgent_open_tickets AS Urgent_Open_Tickets,
      CASE WHEN health_status = 'CRITICAL' THEN review_eligible END AS Review_Eligible,
      CASE WHEN health_status = 'CRITICAL' THEN eligibility_reason END AS Eligibility_Reason
    FROM account_health
    WHERE priority = 'High' AND health_status IN ('CRITICAL', 'AT_RISK')
    ORDER BY health_score, account_name
    LIMIT 50
  r2: |
    SELECT account_name AS AccountName, sla_level AS SLA_Level, health_score AS Health_Score_100,
      health_status AS Health_Status, sessions_current AS Sessions_Cur90,
      sessions_prior AS Sessions_Prev90, usage_trend AS Usage_Trend
    FROM account_health AS h
    JOIN account_usage AS u ON u.account_id = h.account_id
    WHERE priority = 'High' AND health_status IN ('CRITICAL', 'AT_RISK')
      AND usage_trend = 'DECLINING'
    ORDER BY health_score, account_name
    LIMIT 50
  a1: |
    SELECT account_name AS AccountName, eligibility_reason AS Eligibility_Reason
    FROM account_health
    WHERE priority = 'High' AND health_status = 'CRITICAL' AND review_eligible = 'ELIGIBLE'
    ORDER BY account_name
