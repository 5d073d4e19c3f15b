package api

// Change is one file that differs from when the task began.
type Change struct {
	// Path is from the repository's root, with forward slashes.
	Path string `json:"path"`
	// Status is added, modified, deleted or renamed.
	Status string `json:"status"`
	// Additions and Deletions count lines, so both are 0 for a binary file.
	Additions int `json:"additions"`
	Deletions int `json:"deletions"`
	// From is the earlier path of a renamed file.
	From string `json:"from,omitempty"`
}
