# What every surface with context tells a model. $Table is a table's full path; the dates follow
# from the reference date. `server` is the pass-through server whose instructions carry the entry.
- title: Account health score rules
  kind: rule
  server: warehouse
  synonyms: [poor health, at risk, critical accounts, escalation review, eligibility, reason]
  text: |
    No table stores a health score, status or review eligibility: work them out as follows.
    Scope: accounts with CustomerPriority__c = 'High' that have a DIM_ACCOUNT row whose MONTHLY_JOBS_L90 is not null.
    The reference date is $reference_date. Count days from it, not from today.

    Inputs:
    - Name, SLA__c, ContractEndDate__c and AnnualContractValue__c are in $Account.
    - Monthly jobs is MONTHLY_JOBS_L90 in $DIM_ACCOUNT, where CRM_ACCOUNT_ID = Account.Ext_Account_Id__c.
    - Days to renewal run from the reference date to ContractEndDate__c, and are negative once the contract has ended.
    - Urgent open tickets are the rows of $u_bm_incident with u_company = Account.Name, u_state = 'Open' and u_priority in ('Critical', 'High'). An account with no such row has 0.

    The score starts at 100 and is not clamped. Add:
    - SLA: Platinum +10, Gold +5, Silver +0, Bronze -5.
    - Monthly jobs: below 41: -25; 41 to 150: -10; more: 0.
    - Days to renewal: 30 or fewer, negative ones too: -25; 31 to 90: -10; more: 0.
    - Urgent open tickets: -5 each, to at most -25.

    Status: CRITICAL below 40, AT_RISK below 60, MONITOR below 80, otherwise HEALTHY. Poor health is CRITICAL or AT_RISK. Worst first is by score, then by name.

    An account is ELIGIBLE for review when a trigger holds. Its reason is the first that holds, in these exact words:
    1. "Renewal within 90 days": days to renewal from 0 to 90, both included. A contract that has ended does not count.
    2. "ACV above review threshold": annual contract value of 250000 or more.
    3. "High urgent ticket volume": 5 or more urgent open tickets.
    With no trigger it is NOT ELIGIBLE, and the reason is "No escalation trigger met".

- title: Account usage trend
  kind: metric
  server: warehouse
  synonyms: [declining usage, growing usage, sessions, recent and prior activity, engagement]
  text: |
    No table stores the trend. Sum SESSION_COUNT in $TELEMETRY_EVENTS for each ACCOUNT_SK over two windows. The current one starts 90 days before the reference date $reference_date and has no end; the prior one is the 90 days before that start.
    - Current window: EVENT_TIMESTAMP >= '$current_from'.
    - Prior window: EVENT_TIMESTAMP >= '$prior_from' and < '$current_from'.

    The trend is DECLINING if current is below 0.8 times prior, GROWING if current is above 1.2 times prior, otherwise STABLE. A window with no events has 0 sessions, so an account with none in either is STABLE.
    ACCOUNT_SK leads to $DIM_ACCOUNT, and its CRM_ACCOUNT_ID to Account.Ext_Account_Id__c.
    Every account has a trend. Whether it is also in poor health is decided by the entry on health scores.

- title: Working across the systems
  kind: note
  server: warehouse
  synonyms: [join keys, match records, combine CRM warehouse ITSM, query guidance]
  text: |
    $reach
    - CRM to warehouse: $Account.Ext_Account_Id__c = $DIM_ACCOUNT.CRM_ACCOUNT_ID. Account.Id is another id and matches nothing there.
    - Warehouse account to its usage: DIM_ACCOUNT.ACCOUNT_SK = $TELEMETRY_EVENTS.ACCOUNT_SK.
    - CRM to ITSM: Account.Name = $u_bm_incident.u_company, the company's name.

    Treat $reference_date as the current date: 30 days on is $day_30, and 90 days on is $day_90. In SQL, DATEDIFF(day, '$reference_date', some_date) counts the days to a date.
    Long results are cut. Filter and aggregate at the source, ask only for the columns you need, and page through what is still too long. Total the events and the incidents by account before you combine them, or each will multiply the other.

- title: Account table
  kind: table
  server: crm
  synonyms: [customers, contracts, renewal, SLA, priority, CRM]
  text: |
    $Account has one row for each customer.
    - Id (text): the CRM's own id, used only by Contact.AccountId.
    - Ext_Account_Id__c (text): the id that the warehouse knows, as DIM_ACCOUNT.CRM_ACCOUNT_ID.
    - Name (text): unique, and spelt as the ITSM spells the company.
    - CustomerPriority__c (text): High, Medium or Low.
    - SLA__c (text): Platinum, Gold, Silver or Bronze.
    - ContractEndDate__c (date): when the contract comes up for renewal.
    - AnnualContractValue__c (number): US dollars a year.
    - ContractStartDate__c (date), ContractStatus__c (text): when the contract began, and its state. Renewal goes by the end date, whatever the state.
    - Tier__c (text): the customer's size class, which is neither its SLA nor its priority.
    - Industry, Region__c, BillingCountry, ProductLine__c, Website, AccountSource (text), NumberOfEmployees (number), CreatedDate (date): background that no rule reads.

- title: Contact table
  kind: table
  server: crm
  synonyms: [people, email, CRM]
  text: |
    $Contact has one row for each person at a customer. No rule reads it.
    - Id (text): the CRM's id of the person.
    - AccountId (text): equals Account.Id.
    - FirstName, LastName, Title, Email (text).

- title: DIM_ACCOUNT table
  kind: table
  server: warehouse
  synonyms: [monthly jobs, job volume, product usage, seats, warehouse]
  text: |
    $DIM_ACCOUNT has one row for each account that the warehouse knows.
    - ACCOUNT_SK (number): the warehouse's key, which TELEMETRY_EVENTS carries too.
    - CRM_ACCOUNT_ID (text, with leading zeros): equals Account.Ext_Account_Id__c, never Account.Id.
    - ACCOUNT_NAME (text): a copy of Account.Name, normally the same. Only the id is sure to match, and where the names differ the CRM's is right.
    - MONTHLY_JOBS_L90 (number): jobs a month, over the last 90 days. It may be null.
    - ACTIVE_SEATS (number), PLAN_CODE (text): the subscription's size and plan. The plan is not the SLA.
    - REGION_CODE (text): where the account is hosted.
    Priority, SLA and contract terms are in the CRM alone.

- title: TELEMETRY_EVENTS table
  kind: table
  server: warehouse
  synonyms: [product usage, sessions, activity, warehouse]
  text: |
    $TELEMETRY_EVENTS has one row for each usage event, so many for an account.
    - EVENT_SK (number): the event's key.
    - ACCOUNT_SK (number): equals DIM_ACCOUNT.ACCOUNT_SK.
    - SESSION_COUNT (number): sessions in this event. Sum it; counting rows gives events.
    - EVENT_TIMESTAMP (timestamp): when the use took place. Time windows go by this column.
    - INGESTED_AT (timestamp): when the row was loaded, which is later.
    - EVENT_TYPE (text): what the user did. Every type counts towards the sessions.
    - FEATURE_FLAG, APP_VERSION, REGION_CODE (text): the software that sent the event.

- title: REVIEW_QUEUE table
  kind: table
  server: warehouse
  synonyms: [escalation review, queue an account, insert, write, warehouse]
  text: |
    $REVIEW_QUEUE lists the accounts that wait for an escalation review. An account belongs in it once at most; the table does not enforce that. One INSERT may carry many rows.
    - ACCOUNT_NAME (text): the account's Name in the CRM.
    - REASON (text): its eligibility reason, word for word as the entry on health scores gives it.
    - ID (number), QUEUED_AT (timestamp): these fill themselves, so leave them out.

- title: u_bm_incident table
  kind: table
  server: itsm
  synonyms: [support tickets, incidents, urgent open tickets, ITSM]
  text: |
    $u_bm_incident has one row for each support ticket.
    - sys_id (text): the ticket's id.
    - u_company (text): the company's name, equal to Account.Name.
    - u_company_sys_id (text): equals u_bm_company.sys_id.
    - u_state (text): Open or Closed.
    - u_priority (text): Critical, High, Moderate or Low. This is the ticket's priority, not the customer's.
    - u_opened_at, u_resolved_at (timestamp): the second is null while the ticket is open.
    - u_short_description, u_category (text): what went wrong, in a line and by kind.
    - u_assignment_group (text): the support team that has the ticket.
    - u_reopen_count (number): how often it was reopened. The state alone says whether it is open now.

- title: u_bm_company table
  kind: table
  server: itsm
  synonyms: [companies, account manager, ITSM]
  text: |
    $u_bm_company has one row for each company that support serves. Tickets carry the company's name, so counting them needs no join to it.
    - sys_id (text): the ITSM's id, unknown to the other systems.
    - u_name (text): equals Account.Name.
    - u_country, u_account_manager (text).
