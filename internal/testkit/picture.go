package testkit

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
)

// Picture is a black PNG of one row, and the URL under which a model gets it.
func Picture(width int) (content, dataURL string) {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, image.NewGray(image.Rect(0, 0, width, 1))); err != nil {
		panic(err)
	}
	return encoded.String(), "data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes())
}
