const titles = {
  welcome: { en: 'Welcome', de: 'Willkommen', fr: 'Bienvenue' },
  pricing: { en: 'Pricing', de: 'Preise', fr: 'Tarifs' },
}

function renderPreview(page, locale) {
  return `<article lang="${locale}"><h1>${titles[page][locale]}</h1></article>`
}

// Returns a function that renders each preview only once.
function cachedPreviews(render = renderPreview) {
  const cache = new Map()
  return (page, locale) => {
    const key = page
    if (!cache.has(key)) cache.set(key, render(page, locale))
    return cache.get(key)
  }
}

module.exports = { cachedPreviews }
