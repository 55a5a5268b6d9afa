version: 1
# Whatever is not listed puts the task in waiting_approval.
default: ask
rules:
  - {id: read, read: "**", decision: allow}
  - {id: edit-code, edit: "src/**", decision: allow}
  - {id: setup, run: "npm ci *", decision: allow}
  - {id: lint, run: "npm run lint", decision: allow}
  - {id: tests, run: "npm test *", decision: allow}
  # Models seldom run a check bare: npm test 2>&1 | tail -40
  - {id: run-tests, run: "npm run test *", decision: allow}
  - {id: look, run: ["cat *", "echo *", "grep *", "head *", "ls *", "tail *", "wc *", "pwd"], decision: allow}
  - {id: tasks, tool: "mcp__remit__*", decision: allow}
  - {id: no-push, run: "git push *", decision: deny}
