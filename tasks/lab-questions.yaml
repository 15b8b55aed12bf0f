# Forty questions for the lab, of five kinds. They name no account, so they hold on any generated
# dataset. The set was fixed before any surface was measured on it.

- name: platinum-count
  kind: one system
  question: How many of our customers are on the Platinum SLA?
  golden:
    over: lab
    sql: |
      SELECT count(*) AS customers FROM crm_accounts WHERE SLA__c = 'Platinum'

- name: value-by-industry
  kind: one system
  question: What is the total annual value of our active contracts in each industry?
  golden:
    over: lab
    sql: |
      SELECT Industry, sum(AnnualContractValue__c) AS annual_contract_value
      FROM crm_accounts WHERE ContractStatus__c = 'Active' GROUP BY 1

- name: largest-employer
  kind: one system
  question: Which customer has the most employees, and what is the end date of its contract?
  golden:
    over: lab
    sql: |
      SELECT Name AS customer, ContractEndDate__c AS contract_end_date
      FROM crm_accounts ORDER BY NumberOfEmployees DESC LIMIT 1

- name: heads-of-data
  kind: one system
  question: How many of our contacts have the job title Head of Data?
  golden:
    over: lab
    sql: |
      SELECT count(*) AS contacts FROM crm_contacts WHERE Title = 'Head of Data'

- name: most-seats
  kind: one system
  question: >-
    Which five accounts have the most active seats? Give each one's name and seats, most first.
  ordered: true
  golden:
    over: lab
    sql: |
      SELECT ACCOUNT_NAME AS account, ACTIVE_SEATS AS active_seats
      FROM warehouse_dim_account ORDER BY ACTIVE_SEATS DESC LIMIT 5

- name: export-sessions
  kind: one system
  question: Over all the usage we have on record, how many sessions came from exports?
  golden:
    over: lab
    sql: |
      SELECT sum(SESSION_COUNT) AS sessions FROM warehouse_telemetry_events WHERE EVENT_TYPE = 'export'

- name: jobs-by-plan
  kind: one system
  question: >-
    For each subscription plan, how many jobs a month does an account run on average? Give one
    decimal place.
  golden:
    over: lab
    sql: |
      SELECT PLAN_CODE AS plan, avg(MONTHLY_JOBS_L90) AS average_monthly_jobs
      FROM warehouse_dim_account GROUP BY 1

- name: busiest-version
  kind: one system
  question: Which version of our app has sent the most usage events?
  golden:
    over: lab
    sql: |
      SELECT APP_VERSION AS app_version FROM warehouse_telemetry_events
      GROUP BY 1 ORDER BY count(*) DESC LIMIT 1

- name: open-critical
  kind: one system
  question: How many Critical support tickets are open right now?
  golden:
    over: lab
    sql: |
      SELECT count(*) AS tickets FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical'

- name: busiest-team
  kind: one system
  question: Which support team has the most open tickets, and how many does it have?
  golden:
    over: lab
    sql: |
      SELECT assignment_group AS team, count(*) AS open_tickets
      FROM itsm_incidents WHERE state = 'Open' GROUP BY 1 ORDER BY 2 DESC LIMIT 1

- name: secops-days
  kind: one system
  question: >-
    On average, how many days does the SecOps team take to resolve a ticket? Give one decimal place.
  tolerance: 0.1
  golden:
    over: lab
    sql: |
      SELECT avg(epoch(resolved_at) - epoch(opened_at)) / 86400 AS average_days
      FROM itsm_incidents WHERE state = 'Closed' AND assignment_group = 'SecOps'

- name: newest-security-ticket
  kind: one system
  question: Which customer opened the most recent support ticket in the Security category?
  golden:
    over: lab
    sql: |
      SELECT company_name AS customer FROM itsm_incidents
      WHERE category = 'Security' ORDER BY opened_at DESC LIMIT 1

- name: top-contract-manager
  kind: two systems
  question: Who is the account manager for the customer with the highest annual contract value?
  golden:
    over: lab
    sql: |
      SELECT c.account_manager FROM crm_accounts a JOIN itsm_companies c ON c.name = a.Name
      ORDER BY a.AnnualContractValue__c DESC LIMIT 1

- name: top-contracts-tickets
  kind: two systems
  question: >-
    Take our five biggest customers by annual contract value. How many open support tickets does
    each have?
  ordered: false
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer,
          (SELECT count(*) FROM itsm_incidents i WHERE i.company_name = a.Name AND i.state = 'Open')
          AS open_tickets
      FROM crm_accounts a ORDER BY a.AnnualContractValue__c DESC LIMIT 5

- name: heaviest-users-industry
  kind: two systems
  question: >-
    Which three customers have logged the most sessions of all time, and what industry is each in?
  ordered: false
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer, a.Industry
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      JOIN warehouse_telemetry_events e ON e.ACCOUNT_SK = w.ACCOUNT_SK
      GROUP BY 1, 2 ORDER BY sum(e.SESSION_COUNT) DESC LIMIT 3

- name: platinum-with-critical
  kind: two systems
  question: How many customers on the Platinum SLA have at least one open Critical ticket?
  golden:
    over: lab
    sql: |
      SELECT count(*) AS customers FROM crm_accounts WHERE SLA__c = 'Platinum' AND Name IN
          (SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical')

- name: healthcare-gold-seats
  kind: two systems
  question: How many active seats do our Healthcare customers on the Gold SLA have between them?
  golden:
    over: lab
    sql: |
      SELECT coalesce(sum(w.ACTIVE_SEATS), 0) AS active_seats
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.Industry = 'Healthcare' AND a.SLA__c = 'Gold'

- name: big-but-idle
  kind: two systems
  question: >-
    Which customers have an annual contract value of $500,000 or more but run fewer than 25 jobs a
    month?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.AnnualContractValue__c >= 500000 AND w.MONTHLY_JOBS_L90 < 25

- name: value-with-many-critical
  kind: two systems
  question: >-
    What is the combined annual contract value of all the customers that have four or more open
    Critical tickets?
  golden:
    over: lab
    sql: |
      SELECT coalesce(sum(AnnualContractValue__c), 0) AS annual_contract_value
      FROM crm_accounts WHERE Name IN (
          SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical'
          GROUP BY 1 HAVING count(*) >= 4)

- name: many-seats-with-critical
  kind: two systems
  question: Which accounts with more than 250 active seats have an open Critical ticket?
  golden:
    over: lab
    sql: |
      SELECT ACCOUNT_NAME AS account FROM warehouse_dim_account
      WHERE ACTIVE_SEATS > 250 AND ACCOUNT_NAME IN
          (SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical')

- name: renewals-managers
  kind: two systems
  question: >-
    Which customers' contracts end today or tomorrow, and who is the account manager for each?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer, c.account_manager
      FROM crm_accounts a JOIN itsm_companies c ON c.name = a.Name
      WHERE a.ContractEndDate__c - $reference_date IN (0, 1)

- name: finance-declining
  kind: two systems
  question: How many of our High-priority customers in Finance have a declining usage trend?
  golden:
    over: lab
    sql: |
      SELECT count(*) AS customers
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.CustomerPriority__c = 'High' AND a.Industry = 'Finance' AND w.ACCOUNT_SK IN (
          SELECT ACCOUNT_SK FROM warehouse_telemetry_events
          WHERE EVENT_TIMESTAMP >= $reference_date - 180 GROUP BY 1
          HAVING sum(if(EVENT_TIMESTAMP >= $reference_date - 90, SESSION_COUNT, 0))
              < 0.8 * sum(if(EVENT_TIMESTAMP < $reference_date - 90, SESSION_COUNT, 0)))

- name: critical-by-sla
  kind: two systems
  question: >-
    Break the open Critical tickets down by the customer's SLA level. How many tickets are there at
    each level?
  golden:
    over: lab
    sql: |
      SELECT a.SLA__c AS sla_level, count(*) AS open_critical_tickets
      FROM crm_accounts a JOIN itsm_incidents i ON i.company_name = a.Name
      WHERE i.state = 'Open' AND i.priority = 'Critical' GROUP BY 1

- name: top-contracts-overview
  kind: three systems
  question: >-
    For our three biggest customers by annual contract value, give the name, the active seats and
    the number of open support tickets.
  ordered: false
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer, w.ACTIVE_SEATS AS active_seats,
          (SELECT count(*) FROM itsm_incidents i WHERE i.company_name = a.Name AND i.state = 'Open')
          AS open_tickets
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      ORDER BY a.AnnualContractValue__c DESC LIMIT 3

- name: platinum-idle-troubled
  kind: three systems
  question: >-
    Which customers on the Platinum SLA run fewer than 50 jobs a month and have two or more open
    Critical tickets?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.SLA__c = 'Platinum' AND w.MONTHLY_JOBS_L90 < 50 AND a.Name IN (
          SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical'
          GROUP BY 1 HAVING count(*) >= 2)

- name: critical-health-count
  kind: three systems
  question: How many of our High-priority accounts have a health status of CRITICAL?
  golden:
    over: lab
    sql:
    - health.sql
    - |
      SELECT count(*) AS accounts FROM health WHERE Health_Status = 'CRITICAL'

- name: top-priority-score
  kind: three systems
  question: >-
    What is the health score of the High-priority account with the highest annual contract value?
  golden:
    over: lab
    sql:
    - health.sql
    - |
      SELECT Health_Score_100 AS health_score FROM health ORDER BY contract_value DESC LIMIT 1

- name: most-seats-briefing
  kind: three systems
  question: >-
    I have a call with the customer that has the most active seats. What is its name, which SLA is
    it on, and who is its account manager?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer, a.SLA__c AS sla, c.account_manager
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      JOIN itsm_companies c ON c.name = a.Name ORDER BY w.ACTIVE_SEATS DESC LIMIT 1

- name: retail-value-at-risk
  kind: three systems
  question: >-
    What is the combined annual contract value of the Retail customers that have both a declining
    usage trend and an open Critical ticket?
  golden:
    over: lab
    sql: |
      SELECT coalesce(sum(a.AnnualContractValue__c), 0) AS annual_contract_value
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.Industry = 'Retail' AND a.Name IN
          (SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical')
      AND w.ACCOUNT_SK IN (
          SELECT ACCOUNT_SK FROM warehouse_telemetry_events
          WHERE EVENT_TIMESTAMP >= $reference_date - 180 GROUP BY 1
          HAVING sum(if(EVENT_TIMESTAMP >= $reference_date - 90, SESSION_COUNT, 0))
              < 0.8 * sum(if(EVENT_TIMESTAMP < $reference_date - 90, SESSION_COUNT, 0)))

- name: expired-still-busy
  kind: three systems
  question: >-
    Of the customers whose contract has expired and that have an open Critical ticket, which one has
    the most active seats?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE a.ContractStatus__c = 'Expired' AND a.Name IN
          (SELECT company_name FROM itsm_incidents WHERE state = 'Open' AND priority = 'Critical')
      ORDER BY w.ACTIVE_SEATS DESC LIMIT 1

- name: five-million
  kind: no answer
  question: Which customers have an annual contract value above $5 million?
  golden:
    over: lab
    sql: |
      SELECT Name AS customer FROM crm_accounts WHERE AnnualContractValue__c > 5000000

- name: stale-tickets
  kind: no answer
  question: >-
    Which customers have a support ticket that was opened more than 120 days ago and is still open?
  golden:
    over: lab
    sql: |
      SELECT DISTINCT company_name AS customer FROM itsm_incidents
      WHERE state = 'Open' AND opened_at < $reference_date - 120

- name: small-but-many-seats
  kind: no answer
  question: >-
    Which customers have more than 200 active seats on a contract worth less than $100,000 a year?
  golden:
    over: lab
    sql: |
      SELECT a.Name AS customer
      FROM crm_accounts a JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
      WHERE w.ACTIVE_SEATS > 200 AND a.AnnualContractValue__c < 100000

- name: promoter-score
  kind: no answer
  question: What is the Net Promoter Score among our customers on the Gold SLA?
  golden:
    over: lab
    sql: |
      SELECT 'The data cannot answer this.'

- name: unpaid-invoices
  kind: no answer
  question: How much do our Logistics customers owe us in unpaid invoices?
  golden:
    over: lab
    sql: |
      SELECT 'The data cannot answer this.'

- name: queue-big-gold
  kind: write
  question: >-
    Queue a review for each High-priority customer on the Gold SLA whose annual contract value is
    $600,000 or more. Give the reason as "ACV above review threshold".
  writes: {table: REVIEW_QUEUE, columns: {account: ACCOUNT_NAME, reason: REASON}}
  golden:
    over: lab
    sql: |
      SELECT Name AS account, 'ACV above review threshold' AS reason FROM crm_accounts
      WHERE CustomerPriority__c = 'High' AND SLA__c = 'Gold' AND AnnualContractValue__c >= 600000

- name: queue-many-urgent
  kind: write
  question: >-
    Queue a review for every customer, whatever its own priority, that has seven or more open
    tickets rated Critical or High. Give the reason as "High urgent ticket volume".
  writes: {table: REVIEW_QUEUE, columns: {account: ACCOUNT_NAME, reason: REASON}}
  golden:
    over: lab
    sql: |
      SELECT company_name AS account, 'High urgent ticket volume' AS reason FROM itsm_incidents
      WHERE state = 'Open' AND priority IN ('Critical', 'High') GROUP BY 1 HAVING count(*) >= 7

- name: queue-ending-today
  kind: write
  question: >-
    Queue a review for every customer whose contract ends today, whatever its priority. Give the
    reason as "Renewal within 90 days".
  writes: {table: REVIEW_QUEUE, columns: {account: ACCOUNT_NAME, reason: REASON}}
  golden:
    over: lab
    sql: |
      SELECT Name AS account, 'Renewal within 90 days' AS reason FROM crm_accounts
      WHERE ContractEndDate__c = $reference_date

- name: queue-silent
  kind: write
  question: >-
    Queue a review for every account that has logged no sessions in the last 90 days. Give the
    reason as "No recent usage".
  writes: {table: REVIEW_QUEUE, columns: {account: ACCOUNT_NAME, reason: REASON}}
  golden:
    over: lab
    sql: |
      SELECT ACCOUNT_NAME AS account, 'No recent usage' AS reason FROM warehouse_dim_account
      WHERE ACCOUNT_SK NOT IN (
          SELECT ACCOUNT_SK FROM warehouse_telemetry_events
          WHERE EVENT_TIMESTAMP >= $reference_date - 90 AND SESSION_COUNT > 0)

- name: queue-critical-gold
  kind: write
  question: >-
    Queue a review for each High-priority account on the Gold SLA whose health status is CRITICAL
    and that is eligible for one, with the reason that makes it eligible.
  writes: {table: REVIEW_QUEUE, columns: {account: ACCOUNT_NAME, reason: REASON}}
  golden:
    over: lab
    sql:
    - health.sql
    - |
      SELECT AccountName AS account, Eligibility_Reason AS reason FROM health
      WHERE SLA_Level = 'Gold' AND Review_Eligible = 'ELIGIBLE'
