# Office English, model-written: on the left, words that tools use; on the right, what people say.
# It was written for the kinds of product in tools.jsonl, and helps other catalogs less.
# Any inflection matches, and `...` stands for up to five words.
shapes:
  channel chat: '(?<!\w)#[a-z][\w-]+'
  ticket: '#\d+|\b\d{4,6}\b'
  issue: '\b(?!INC|CHG|INV)[A-Z]{2,5}-\d{1,4}\b'
  incident: '(?i:\bINC-?\d+)|\bIT\b'
  itsm: '\bIT\b'
  change: '(?i)\bCHG-?\d+'
  invoice: '(?i)\bINV-?\d+'
  drive file: '(?i)\.(xlsx?|docx?|pptx?|pdf|csv|png|jpg|zip)\b'
  git file code: '\.(py|rb|js|tsx?|go|java|rs|json|ya?ml|toml|md|tf|sh)\b|\b[A-Za-z][a-z]+[A-Z][a-z]+\b'
  git branch: '\b(feature|fix|hotfix|bugfix|spike|release|chore)/'
  release version deploy: '\bv\d+\.\d|\b\d+\.\d+\.\d+'
  warehouse table: '\b[a-z]+_[a-z_]+\b|(?<![@\w.])[a-z]{3,}\.[a-z_]{5,}\b(?!@)'
  amount payment: '[$£€]\s?\d'
  percent: '\d%'
  mail: '\w@\w'
  calendar event: '(?i)\b\d{1,2}(:\d\d)?\s?[ap]m\b|\bat \d{1,2}\b|\b\d{1,2}:\d\d\b'
  work time: '\b\d+(\.\d+)?\s?(h|m|hrs?)\b'

phrases:
  # Things
  crm: client, prospect, deal, lead, rep, salesperson, sales, pipeline, upsell, opportunity, territory, quota, demo, sell, buyer, account manager, referral
  account: client, customer, company, firm, organisation, organization, business, on file, industry, tier, headquarters, HQ
  contact: stakeholder, know anybody, know anyone, who do we know, business card, point of contact, champion, CFO, CTO, CEO, VP, head of, director, talk to at, people at, person at, who at, new ... at
  lead: prospect, referral, enquiry, inquiry, interested, met ... at, conference, booth, trade show, webinar, potential customer, potential buyer, not a customer
  opportunity: deal, upsell, potential sale, sale, pipeline, grand, expansion, might buy, wants to buy
  stage: won, lost, signed, negotiation, verbal, went with, fell through, competitor, closed won
  forecast: projection, projected, bookings, quota, target, quarter, on track, hit ... number, expected sales, Q1, Q2, Q3, Q4
  activity: phoned, called, spoke, rang, demoed, met with, had a call, had lunch, visited, voicemail, chatted, interaction, note that
  helpdesk ticket: case, support, customer, complaint, complain, support request
  ticket incident issue: ticket
  note private: internal, staff only, agents only, team only, without the customer, customer ... see, hidden from, for us
  macro: template, canned, standard, boilerplate, saved reply, stock, usual
  sla breach: overdue, late, deadline, waiting too long, response time, past due, missed, behind, promised, waiting longer
  satisfaction: CSAT, NPS, rating, rate, survey, happy, unhappy, feedback, score, thumbs down
  article: how to, guide, FAQ, help center, help centre, self help, self service, tutorial, instructions, knowledge base
  itsm incident: fault, broken, not working, won't, printer, wifi, VPN, laptop, computer, service desk, crash, projector, keeps, tech support, bluescreen, frozen
  itsm change: maintenance, patch, planned, CAB, downtime, upgrade, window, firewall, freeze, change request, on purpose
  equipment: laptop, monitor, keyboard, mouse, headset, tablet, dock, MacBook, kit, hardware, screen, webcam, charger, licence
  asset: laptop, device, kit, hardware, serial, warranty, tagged, inventory, iPad, ThinkPad, MacBook, phone, machine, printer
  dependencies: depend, rely, blast radius, connected, upstream, downstream, affected, impact, what breaks, need ... to run, hooked, talks to, runs on, goes down
  tracker issue: bug, story, task, work item, backlog, epic, card, dev, developer, Jira, feature request, board
  sprint: iteration, cycle, scrum, burndown, velocity, two weeks
  git: repo, repository, codebase, code, branch, commit, main, master, develop, source, GitHub, PR, README
  code: function, class, method, variable, defined, codebase, grep, usage, reference, import, TODO, where ... call, where ... used, hardcoded
  commit: push, landed, changes, went into, recent, history
  blame: authorship, who wrote, who ... line, last touched, who introduced, line
  pull request: PR, MR, merge request, for review, propose
  vulnerabilities: CVE, security, exploit, advisory, insecure, unsafe, hole, Dependabot
  ci: build, pipeline, job, test, nightly, workflow, runner, CI, checks, e2e, lint, staging, prod
  pipeline: build, workflow, nightly, checks, CI, test suite
  job: step, stage, build
  status: green, red, passing, pass, finished, how ... doing, done yet
  log: output, console, stdout, printed, stderr, why ... fail, error message, entries
  flaky: unreliable, intermittent, random, trust, sometimes, flap, quarantine, unstable, flake, spec, rerun
  coverage: untested, tested, covered, exercised, how much ... test
  artifact: jar, binary, APK, installer, bundle, package, produced, zip, wheel, build output
  deploy: ship, go live, push, roll out, release, promote, prod, production, staging, went out, live, get ... onto
  feature flag: toggle, turn on, turn off, switch on, switch off, enable, disable, beta, for users, of users, kill switch, experiment
  chat: Slack, Teams, IM, DM, DMed, ping, channel, posted, post, said, message
  direct message: DM, IM, ping, privately, one to one, shoot, PM, just to
  post message: tell, announce, let ... know, say, drop a line, broadcast, shout
  thread: beneath, under, chain, conversation, exchange, back and forth, whole
  history: catch up, catch me up, been talking, been saying, did I miss, recap, previous, past, last edited, who changed, who edited, revision, changelog, earlier, latest in, I ran
  reaction: react, thumbs up, emoji, eyes, heart, like, tick, party, clap, smiley, tada
  pin: stick, sticky, top, prominent, keep ... visible, easy to find
  set status: show me as, mark me, away, lunch, busy, do not disturb, DND, BRB, heads down, WFH, working from home, presence
  mail: email, emailed, inbox, mailbox, sender, newsletter, subject, cc, wrote, received, outlook, gmail
  draft: don't send, not send, later, prepare, start, finish it, hold, unsent, write up, look over, before ... goes, compose
  unread: new, came in, come in, overnight, haven't read, haven't opened, missed, waiting, arrived, inbox
  attachment: attached, grab, download, off ... mail, from ... email, sent me
  filter: rule, from now on, automatically, always, future, whenever, any time, auto, skip the inbox
  auto reply: out of office, OOO, vacation responder, responder, away message, autoresponder, anyone who emails
  phishing: scam, suspicious, malicious, spam, fake, dodgy, fraud, fishy, spoof, pretending, gift card
  calendar event: meeting, call, invite, diary, appointment, standup, stand up, sync, retro, kickoff, catch up, 1 1, one on one, all hands, interview, demo, lunch, session, agenda, schedule, workshop
  recurring: every, weekly, daily, monthly, fortnightly, biweekly, each, regular, repeat, standing, series
  attendees: invite, include, join, guest, should be on, loop in, bring, too, as well, participant
  free time: slot, available, availability, gap, suits, works for, when can, both, everyone, mutual, opening
  room: boardroom, space, booth, somewhere, seats, place, venue
  focus: clear, no meetings, deep work, heads down, protect, hold, uninterrupted, keep ... free, concentrate
  working hours: usual hours, I work, start at, finish at, my hours, don't work, work day, workday, time zone, timezone, part time
  drive file: doc, document, spreadsheet, sheet, deck, slides, presentation, PDF, folder, contract, proposal, workbook, photo, storage, NDA
  folder: directory, contents, inside, what's in, sitting in
  sheet rows: row, line, entry, spreadsheet, tracker
  wiki page: write up, runbook, policy, handbook, guide, docs, documentation, article, playbook, Confluence, intranet, notes, postmortem, space, how to, internal, guidelines, procedure
  child: subpage, beneath, under, nested, tree, underneath, below, children
  label: tag, categorise, categorize, keyword, classify, category
  warehouse: SQL, table, dataset, schema, database, query, select, column, analytics, rows, data
  query: SQL, select, statement, count, how many, top, sum, average, total, group by
  table: dataset, view
  describe: column, field, structure, type, string, int, definition, layout, shape, DDL, schema of
  sample: preview, peek, few, example, look like, glimpse, taste, first, handful
  lineage: come from, feeds, built from, upstream, downstream, source, derived, depend, populate
  freshness: stale, fresh, last updated, last loaded, up to date, current, refreshed, how old, how recent
  billing: bill, charge, invoice, pay, paid, payment, subscription, plan, owe, card, money, refund, credit, discount
  invoice: bill, charge
  overdue: late, owe, unpaid, outstanding, past due, hasn't paid, haven't paid, arrears, behind, receivables, debtors
  reminder: chase, nudge, dunning, follow up, prod, poke, still hasn't
  refund: money back, give ... back, reimburse, return, reverse, charged twice, double charged, send ... back, pay back
  credit: goodwill, off ... next, knock, compensate, apology, deduct
  failed: bounced, declined, go through, rejected, unsuccessful, expired
  subscription: plan, seats, tier, renew, churn, annual, monthly, contract, membership, signed up, licenses
  coupon: promo, discount, voucher, off code, offer, code, promotion
  recurring revenue: MRR, ARR, income, run rate, bring in, subscription revenue, churn
  hr: employee, staff, colleague, payroll, personnel, manager, hire
  employee: colleague, coworker, who is, who's, phone number, job title, extension, directory, which team, which office, department, based
  org chart: reports to, report to, manager, boss, direct reports, works for, hierarchy, team structure, under, manages
  time off leave: PTO, holiday, vacation, sick, day off, days off, half day, week off, annual leave, maternity, paternity, off, dentist, doctor
  balance: left, remaining, enough, allowance, accrued, how many days, entitlement
  absences: who's out, who's off, who is off, who is out, away, out of office, on leave, on holiday, anyone ... off
  payslip: pay stub, paycheck, wage, salary, take home, paid, net pay, tax, earnings, pay statement
  expense: claim, reimburse, receipt, I paid, I spent, out of pocket, taxi, hotel, flight, mileage, dinner, paid back, own card
  personal details: my address, moved house, I've moved, I moved, surname, married, emergency contact, my bank, my phone, my number, next of kin, my record
  benefit: health plan, dental, pension, 401k, insurance, gym, perk, vision, medical, cover, scheme, cycle to work
  onboarding: new hire, new starter, joins, joining, starts on, starting, first day, joiner, accepted ... offer, hired
  review feedback: appraisal, rate, performance, evaluation, assessment, mid year, peer, 360
  identity user: login, log in, account, SSO, sign in, sign on, Okta, credentials, username, contractor
  password: passphrase, forgot, can't remember
  mfa: 2FA, two factor, two step, authenticator, OTP, YubiKey, second factor, new phone, verification, codes
  session: log out, logout, sign out, logged in, signed in, everywhere, all devices, stolen, compromised, boot, kick, active logins
  group: role, member, membership, admins, permission, approvers, superusers
  application: app, tile, Salesforce, Figma, Zoom, Slack, Jira, GitHub, Notion, Tableau, tool, software, licence, license
  sign log: login history, logged in, signed in, authenticated, IP, last login, attempts, log in
  key: secret, token, credential, service account, leaked, bot
  monitor: production, prod, service, server, cluster, latency, outage, site, API, pod, host, monitoring, down
  metric: CPU, memory, latency, graph, chart, plot, throughput, p95, p99, disk, traffic, per second, error rate, load, RAM, slow, usage, response time
  search logs: nginx, output, 500s, 502s, grep, printed, logged, lines, timeout
  trace: request, span, hop, spend ... time, bottleneck, end to end, journey, path, through each, follow ... call
  exception: error, crash, stack trace, unhandled, throwing, blowing up, traceback
  uptime: availability, was up, been up, SLO, nines, reliable, downtime, SLA, error budget
  alert: alarm, warning, firing, paged, pager, going off, on fire, notify, warn, threshold
  on call: oncall, on duty, pager, rota, rotation, covering, shift, duty, engineer
  status update: status page, publicly, public, outage, tell customers, notice, customers know
  # Actions
  create: new, make, set up, start, open, raise, file, add, log, spin up, put in, capture, need a, register, cut, generate, book, arrange, publish, provision, save, record, jot, filed
  get read: show, open, pull up, bring up, look at, see, view, details, display, print, fetch, check, tell me about, brief, what does ... say, where are we, latest on, status of, everything
  search find: look for, look up, looking for, any, anyone, anything, where, which, is there, do we have, locate, dig up, dig out, hunt, ever, mention, about, track down, somewhere
  list: which, what, all, show, everyone, any, who, run me through
  update: change, edit, correct, fix, amend, modify, alter, set, revise, replace, is now, now, should say, wrong, rewrite
  delete trash: remove, get rid, bin, chuck, erase, don't need, throw, junk, toss, wipe, ditch
  cancel: call off, scrap, abort, stop, kill, terminate, halt, end, drop, isn't happening, shut off, take ... off, quit, leaving, axe, scratch
  void: scrap, cancel, mistake, in error, withdraw, annul, write off, wrong, invalid, shouldn't have
  archive retire: mothball, shut down, close, obsolete, outdated, out of date, nobody uses, no longer, any more, decommission, write off, dispose, off the books, out of circulation, dead, deprecated, scrap, recycle, shelve, wind down, lost, stolen
  assign reassign: give, hand, take over, taking over, transfer, owner, own, route, pass, belongs, should be, switch, put ... on, allocate, delegate, pick up, I'll take
  transition: move, in progress, done, reopen, mark, started, finished, close, in review, to do, drag, ready for, blocked, QA
  solve resolve: close, fixed, done, sorted, finished, working now, wrap up, complete, works, all good
  merge: combine, consolidate, fold, duplicate, same, land, squash, join, get ... in, into one
  link: block, duplicate, related, depends, connect, tie, associate, until
  estimate: points, size, poker, pointer, effort, how expensive, how much would, cost, scan, dry run, before I run, cheap, heavy, pricey, costly
  log work: spent, hours, book, timesheet, worked, minutes, time
  escalate: bump, urgent, priority, P1, P2, critical, severity, raise, expedite, worse, higher
  approve: authorise, authorize, sign off, green light, OK, okay, go ahead, reject, deny, turn down, decline, looks fine, fine, accept, grant, yes
  review: LGTM, looks good, approve, request changes, needs work, sign off, verdict, reject
  comment: say, mention, ask, remark, note, tell, question, feedback, write, reply
  reply respond: answer, get back, write back, tell, let ... know, say
  respond invite: RSVP, accept, decline, tentative, maybe, can't make, I'll be there, attend, count me, say yes, say no, going, skip
  send: write to, email, shoot, fire off, drop
  forward: pass, FYI, fwd, send ... on, along, should see, share, bounce
  schedule: later, tomorrow, queue, delay, hold ... until, every, hourly, nightly, daily, automatically, timer, cron, morning
  reschedule: push, move, shift, postpone, bump, bring forward, delay, earlier, later, instead, slide
  move: shift, relocate, rename, put, belongs, file, retitle, call ... instead, drag, tidy, nest, reparent, name, archive
  copy: duplicate, clone, own version, replicate, based on, another
  upload: from my, desktop, my laptop, my computer, local, put, stick, store, save, downloads
  load csv: import, ingest, upload, comma separated, get ... into, bring in
  export: convert, turn ... into, as a PDF, as PDF, as Word, as Excel, download, format, version of
  download: grab, fetch, I need, get me
  restore rollback: roll ... back, revert, undo, put ... back, go back, back to, previous, return, back out, recover, last good, before
  share grant: access, let, give, permission, allow, able to, can edit, can view, denied, read only
  revoke remove: shouldn't, no longer, any more, anymore, take ... off, take ... out, take away, strip, kick, cut off, unshare, stop, drop, pull, boot
  restrict: lock, only, limit, private, confidential, stop anyone, hide, nobody else, read only
  watch: follow, subscribe, notify me, tell me when, tell me whenever, let me know, alert me, ping me, keep an eye, keep me posted, changes
  compare: diff, difference, different, ahead, behind, versus, vs, between, changed
  run: start, trigger, kick off, launch, execute, fire, rebuild
  retry: again, rerun, re run, another go, restart, one more, redo
  convert: promote, qualified, turn ... into, upgrade, real, proper, full, make it
  change: upgrade, downgrade, switch, move, bump, more, reduce
  order: need, buy, get, request, purchase, procure, replacement
  request: book, put in, take, apply, ask for, I'd like, want
  enroll: enrol, sign up, sign me up, put me on, opt in, join, add my
  invite add: bring, include, put, pull, get ... into, join, needs to be, let ... in
  deactivate: disable, left, leaving, leaver, last day, offboard, suspend, fired, terminated, turn off, shut off, resigned, quit, cut off, contract ... over, switch off
  unlock: locked, lockout, blocked, frozen, too many, unblock, let ... back in
  rotate: roll, regenerate, replace, cycle, reissue, renew, swap, fresh
  acknowledge: ack, on it, seen, dealing, handling, looking into, I've got, mine, investigating, claim
  mute: silence, snooze, quiet, suppress, no pages, shut up, pause, noisy, hush, stop
  page: wake, get hold of, emergency, right now, urgently, summon, buzz
  rule: when, if, whenever, above, over, exceeds, passes, below, goes, fires if
  report: how ... going, progress, summary, velocity, on track, flag
