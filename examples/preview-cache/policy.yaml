version: 1
default: ask
rules:
  - {id: read, read: "**", decision: allow}
  - {id: edit-code, edit: "src/**", decision: allow}
  - {id: edit-tests, edit: "test/**", decision: allow}
  - {id: tests, run: "npm test *", decision: allow}
  # The install may start, but no host is listed: reaching one takes an approval.
  - {id: install, run: "npm ci *", decision: allow}
