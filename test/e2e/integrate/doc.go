// Package integrate tests the hook, the MCP server and remit setup with the real agent CLIs.
package integrate
