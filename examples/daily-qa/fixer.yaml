version: 1
role: coder
instructions: Repair the cause of the failure, with the smallest change that does so.
tools: [Bash, Read, Glob, Grep, Edit, Write]
# This project has no dependencies. For yours, drop --offline, and name the registry in setup_hosts.
setup: npm ci --offline
policy: policy.yaml
verify: npm run lint && npm test
reviewer: reviewer
pull_request: true
max_attempts: 3
max_budget_usd: 2
max_turns: 30
timeout: 15m
