// Returns the text of simple HTML, for assertions.
module.exports = (html) => html.replace(/<[^>]*>/g, '')
