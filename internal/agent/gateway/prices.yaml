# Dollars per million tokens, as Claude Code 2.1.358 counts them.
# Cache writes cost 1.25 times the input for five minutes, and twice for an hour.
version: 1
web_search: 0.01 # dollars per search
models:
  - {model: claude-fable-5-2, input: 8, output: 40, cache_read: 0.2}
  - {model: claude-fable-5-1, input: 10, output: 50, cache_read: 0.25}
  - {model: claude-fable-5, input: 10, output: 50, cache_read: 1}
  - {model: claude-opus-5-6, input: 4, output: 20, cache_read: 0.2}
  - {model: claude-opus-5-5, input: 4, output: 20, cache_read: 0.2}
  - {model: claude-opus-5, input: 5, output: 25, cache_read: 0.5}
  - {model: claude-opus-4-8, input: 5, output: 25, cache_read: 0.5}
  - {model: claude-opus-4-7, input: 5, output: 25, cache_read: 0.5}
  - {model: claude-opus-4-6, input: 5, output: 25, cache_read: 0.5}
  - {model: claude-opus-4-5, input: 5, output: 25, cache_read: 0.5}
  - {model: claude-sonnet-5-6, input: 2, output: 10, cache_read: 0.1}
  - {model: claude-sonnet-5-5, input: 2, output: 10, cache_read: 0.1}
  - {model: claude-sonnet-5, input: 2, output: 10, cache_read: 0.2}
  - {model: claude-sonnet-4-6, input: 3, output: 15, cache_read: 0.3}
  - {model: claude-sonnet-4-5, input: 3, output: 15, cache_read: 0.3}
  - {model: claude-haiku-5-5, input: 0.1, output: 0.5, cache_read: 0.01, long_above: 100000, long_factor: 5}
  - {model: claude-haiku-4-5, input: 1, output: 5, cache_read: 0.1}
