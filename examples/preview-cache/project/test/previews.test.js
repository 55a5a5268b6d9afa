const assert = require('node:assert/strict')
const test = require('node:test')
const textOf = require('@example.test/text-of')
const { cachedPreviews } = require('../src/previews')

test('each page has its own preview', () => {
  const preview = cachedPreviews()
  assert.equal(textOf(preview('welcome', 'en')), 'Welcome')
  assert.equal(textOf(preview('pricing', 'en')), 'Pricing')
})

test('a preview is rendered once', () => {
  let renders = 0
  const preview = cachedPreviews(() => `render ${++renders}`)
  preview('welcome', 'en')
  assert.equal(preview('welcome', 'en'), 'render 1')
})
