version: 1
role: coder
instructions: |
  Check the project, and change nothing. For each distinct failure, create one project for the agent
  "fixer" that gives the failing command and its output, with the failing test's name as its key.
  If all is well, say so.
tools: [Bash, Read, Glob, Grep, mcp__remit]
# This project has no dependencies. For yours, drop --offline, and name the registry in setup_hosts.
setup: npm ci --offline
policy: policy.yaml
delegates: [fixer]
# Both budgets also pay for the repairs that it asks for, and for their reviews.
max_budget_usd: 5
daily_budget_usd: 10
max_turns: 20
timeout: 10m
