-- The health score and review eligibility of each High-priority account. r1, r2 and a1 build on it.
CREATE VIEW health AS
WITH facts AS (
    SELECT
        a.Name AS AccountName,
        a.SLA__c AS SLA_Level,
        a.AnnualContractValue__c AS contract_value,
        a.ContractEndDate__c AS renewal_date,
        a.ContractEndDate__c - $reference_date AS days_to_renewal,
        w.ACCOUNT_SK,
        w.MONTHLY_JOBS_L90 AS jobs,
        count(i.company_name) AS Urgent_Open_Tickets
    FROM crm_accounts a
    JOIN warehouse_dim_account w ON w.CRM_ACCOUNT_ID = a.Id
    LEFT JOIN itsm_incidents i
        ON i.company_name = a.Name AND i.state = 'Open' AND i.priority IN ('Critical', 'High')
    WHERE a.CustomerPriority__c = 'High' AND w.MONTHLY_JOBS_L90 IS NOT NULL
    GROUP BY ALL
),
scored AS (
    SELECT
        AccountName, ACCOUNT_SK, SLA_Level, Urgent_Open_Tickets,
        days_to_renewal, renewal_date, contract_value,
        100
        + CASE SLA_Level WHEN 'Platinum' THEN 10 WHEN 'Gold' THEN 5 WHEN 'Bronze' THEN -5 ELSE 0 END
        - CASE WHEN jobs < 41 THEN 25 WHEN jobs <= 150 THEN 10 ELSE 0 END
        - CASE WHEN days_to_renewal <= 30 THEN 25 WHEN days_to_renewal <= 90 THEN 10 ELSE 0 END
        - least(25, 5 * Urgent_Open_Tickets) AS Health_Score_100,
        CASE
            WHEN days_to_renewal BETWEEN 0 AND 90 THEN 'Renewal within 90 days'
            WHEN contract_value >= 250000 THEN 'ACV above review threshold'
            WHEN Urgent_Open_Tickets >= 5 THEN 'High urgent ticket volume'
        END AS first_trigger
    FROM facts
)
SELECT
    AccountName,
    ACCOUNT_SK,
    SLA_Level,
    Urgent_Open_Tickets,
    Health_Score_100,
    CASE
        WHEN Health_Score_100 < 40 THEN 'CRITICAL'
        WHEN Health_Score_100 < 60 THEN 'AT_RISK'
        WHEN Health_Score_100 < 80 THEN 'MONITOR'
        ELSE 'HEALTHY'
    END AS Health_Status,
    CASE WHEN Health_Status = 'CRITICAL'
        THEN if(first_trigger IS NULL, 'NOT ELIGIBLE', 'ELIGIBLE')
    END AS Review_Eligible,
    CASE WHEN Health_Status = 'CRITICAL'
        THEN coalesce(first_trigger, 'No escalation trigger met')
    END AS Eligibility_Reason,
    days_to_renewal,
    renewal_date,
    contract_value
FROM scored;
