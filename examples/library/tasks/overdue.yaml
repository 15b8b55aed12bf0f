prompt: >-
  Today is 16 July 2026. Which five members have the most days overdue, added up over the books that
  they have not returned? List them with the most days first. For each, give the name, the number of
  overdue books, the total days overdue and the earliest due date.

golden: |
  SELECT name, count(*) AS books, sum(julianday($reference_date) - julianday(due)) AS days,
    min(due) AS earliest_due
  FROM loans JOIN members USING (member_id)
  WHERE returned IS NULL AND due < $reference_date
  GROUP BY name ORDER BY name

rubric:
  order_by: days
  descending: true
  limit: 5
  columns:
    name: {headers: [member, borrower]}
