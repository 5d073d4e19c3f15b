//go:build agents

package agents

const sandboxHeading = "Sandboxes"
