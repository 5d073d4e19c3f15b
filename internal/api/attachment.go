package api

import (
	"crypto/sha256"
	"encoding/hex"
)

// Attachment is a file that goes with a prompt. Its content is kept once for the run, under Sum.
type Attachment struct {
	// Name is the path as the caller gave it. It is only ever shown.
	Name      string `json:"name"`
	MediaType string `json:"media_type"`
	Sum       string `json:"sum"`
}

// TextMediaType is the MediaType of every attachment that is no picture. Its content is UTF-8.
const TextMediaType = "text/plain"

// IsPicture reports whether only a model that can see may get the file.
func (a Attachment) IsPicture() bool { return a.MediaType != TextMediaType }

// NamesOf lists the files' names.
func NamesOf(files []Attachment) (names []string) {
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// Contents has the bytes of a request's attachments, by their Sum.
type Contents map[string][]byte

// SumOf names a content.
func SumOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
