version: 1
instructions: Make the smallest change that works, and add a test that fails without it.
tools: [Bash, Read, Edit, Write]
policy: policy.yaml
max_budget_usd: 1
max_turns: 20
timeout: 5m
verify: npm test
