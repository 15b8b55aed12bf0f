prompt: >-
  Which of our High-priority accounts are in poor health and also have declining product usage?
  List them by health score, worst first, at most 50. For each, give the account name, SLA level,
  health score, health status, number of sessions in the recent period and in the prior period,
  and usage trend.

golden: {sql: [health.sql, r2.sql], over: lab}
irrelevant: [contact, review_queue]

rubric:
  key: AccountName
  order_by: Health_Score_100
  limit: 50
  set_weight: 50
  checks:
    status: {columns: Health_Status, weight: 25}
    trend: {columns: Usage_Trend, weight: 25}
    sessions: {columns: [Sessions_Cur90, Sessions_Prev90], where_shown: true}
  fields: [AccountName, SLA_Level, Health_Score_100, Health_Status, Usage_Trend]
  filters:
    poor_health: {Health_Status: [CRITICAL, AT_RISK]}
  columns:
    AccountName: {like: r1}
    SLA_Level: {like: r1}
    Health_Score_100: {like: r1}
    Health_Status: {like: r1}
    Sessions_Cur90:
      headers: [recent, current, cur, curr, this, last, latest, now, new, after, l90]
      units: [session, total]
      not_headers: [job, ratio]
    Sessions_Prev90:
      headers: [prior, previous, prev, preceding, earlier, before, old, baseline, p90]
      units: [session, total]
      not_headers: [job, ratio]
      becomes: Sessions_Cur90
      within: Usage_Trend
    Usage_Trend:
      headers: [trend, direction, trajectory, usage, change]
      within: [Sessions_Cur90, Sessions_Prev90]
      labels:
        DECLINING:
          words: [decl*, down, downward, decreas*, fall*, fell, drop*, shrink*, reduc*, lower,
                  worsen*, weaken*, slipping, ↓]
          change: -20
        STABLE: [flat, steady, unchanged, no change]
        GROWING:
          words: [grow*, grew, up, upward, increas*, rising, rose, higher, improv*, ↑]
          change: 20
