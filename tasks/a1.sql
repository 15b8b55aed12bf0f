-- One review for each CRITICAL account that is eligible.
SELECT
    AccountName, Eligibility_Reason,
    days_to_renewal, renewal_date, contract_value, Urgent_Open_Tickets  -- `facts` in a1.yaml
FROM health
WHERE Review_Eligible = 'ELIGIBLE'
ORDER BY AccountName;
