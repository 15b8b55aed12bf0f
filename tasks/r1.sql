-- Every account in poor health. The rubric's row cap is applied afterwards, to find ties at the cut.
SELECT
    AccountName, SLA_Level, Health_Score_100, Health_Status, Urgent_Open_Tickets,
    Review_Eligible, Eligibility_Reason,
    days_to_renewal, renewal_date, contract_value  -- not asked for: see `facts` in r1.yaml
FROM health
WHERE Health_Status IN ('CRITICAL', 'AT_RISK')
ORDER BY Health_Score_100, AccountName;
