
check_all_pull_requests: false

commands:
  permission: write
  users: []

ready:
  blocking_labels: [do not merge, "do-not-merge*", wip, blocked]

ci:
  required: []
  ignore: []
  flaky: []
  allow_none: false
  quiet_period: 30s
  start_timeout: 30m

security:
  checks: []

review:
  approvals: 0

merge:
  method: squash
  title: "{title} (#{number})"
  body: "{body}"
  update: false
  delete_branch: false
  hours:
    timezone: Europe/Berlin
    windows: ["mon-thu 09:00-17:00", "fri 09:00-12:00"]
  hold_when_base_broken: false
  turn_timeout: 2h
  wait_limit: 14d

post_merge:
  checks: [deploy]
  ignore: []
  start_timeout: 10m
  timeout: 6h

standing:
  labels: []
  bots: {}

branches:
  "release/*":
    commands:
      permission: maintain
    review:
      approvals: 2
