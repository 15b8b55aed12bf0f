prompt: >-
  Today is 16 July 2026. Add one row to the reminders table for each public member who has an
  overdue book that is not yet returned. Set its level to "final" if one of those books is more than
  30 days overdue, and otherwise to "first". Staff get no reminder.

golden: |
  INSERT INTO reminders (member_id, level)
  SELECT member_id, iif(min(due) < date($reference_date, '-30 days'), 'final', 'first')
  FROM loans JOIN members USING (member_id)
  WHERE returned IS NULL AND due < $reference_date AND membership = 'public'
  GROUP BY member_id
