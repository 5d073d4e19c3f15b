package main

import (
	"encoding/json"
	"slices"
)

const partFile = "file"

type listedModel struct {
	Capabilities struct {
		Input struct {
			Image bool `json:"image"`
		} `json:"input"`
	} `json:"capabilities"`
}

func (c modelConfig) seesPictures() bool { return slices.Contains(c.Modalities.Input, "image") }

func (c modelConfig) listed() (listed listedModel) {
	listed.Capabilities.Input.Image = c.seesPictures()
	return listed
}

// pictures returns the data URLs of a message's pictures.
func (m *message) pictures() (urls []string) {
	for _, p := range m.Parts {
		if p.Type == partFile {
			urls = append(urls, p.URL)
		}
	}
	return urls
}

type imageURL struct {
	URL string `json:"url"`
}

type contentPart struct {
	Type  string   `json:"type"`
	Text  string   `json:"text,omitempty"`
	Image imageURL `json:"image_url,omitzero"`
}

// MarshalJSON gives a message that has pictures a list of parts for its content.
func (m chatMessage) MarshalJSON() ([]byte, error) {
	type plain chatMessage
	if len(m.pictures) == 0 {
		return json.Marshal(plain(m))
	}
	parts := []contentPart{{Type: "text", Text: m.Content}}
	for _, url := range m.pictures {
		parts = append(parts, contentPart{Type: "image_url", Image: imageURL{URL: url}})
	}
	return json.Marshal(struct {
		Role    string        `json:"role"`
		Content []contentPart `json:"content"`
	}{Role: m.Role, Content: parts})
}

// withoutPictures is the chat for a model that cannot see. Like the real engine, it puts an error in their place.
func withoutPictures(chat []chatMessage) []chatMessage {
	chat = slices.Clone(chat)
	for i := range chat {
		for range chat[i].pictures {
			chat[i].Content += "ERROR: Cannot read image (this model does not support image input). Inform the user."
		}
		chat[i].pictures = nil
	}
	return chat
}
