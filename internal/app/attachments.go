package app

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"de-run/internal/api"
	"de-run/internal/shell"
)

// maxAttachedBytes limits the files of one start or one send. A file that many tasks share counts once.
const maxAttachedBytes = 20 << 20

// attachmentReader reads the files of one start or one send, each of them once.
type attachmentReader struct {
	app      *App
	byPath   map[string]api.Attachment
	contents api.Contents
	size     int64
}

func (a *App) newAttachmentReader() *attachmentReader {
	return &attachmentReader{app: a, byPath: map[string]api.Attachment{}, contents: api.Contents{}}
}

// fileToAttach is a file's name as the model is told it, and its absolute path.
type fileToAttach struct{ name, path string }

// locate puts the task's item, if it has one, in the place of each {}.
func (r *attachmentReader) locate(given string, spec *api.Spec) fileToAttach {
	name := given
	if spec.Item != "" {
		name = strings.ReplaceAll(given, shell.Placeholder, spec.Item)
	}
	// An item is named from its task's directory, and any other file from the caller's.
	beginsWithItem := spec.Item != "" && strings.HasPrefix(given, shell.Placeholder)
	if beginsWithItem && !filepath.IsAbs(name) {
		return fileToAttach{name: name, path: filepath.Join(spec.Dir, name)}
	}
	return fileToAttach{name: name, path: filepath.Clean(r.app.absolutePath(name))}
}

// readAll returns the attachments of one prompt of a task. A file that is named twice goes once.
func (r *attachmentReader) readAll(ctx context.Context, names []string, spec *api.Spec) (files []api.Attachment, err error) {
	for _, given := range names {
		if strings.TrimSpace(given) == "" {
			return nil, api.Usage("attach.blank")
		}
		wanted := r.locate(given, spec)
		file, isRead := r.byPath[wanted.path]
		if !isRead {
			file, err = r.read(ctx, wanted.name, wanted.path)
		}
		if err != nil {
			return nil, err
		}
		r.byPath[wanted.path] = file
		if !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files, nil
}

func (r *attachmentReader) read(ctx context.Context, name, path string) (api.Attachment, error) {
	raw, err := r.readWithinLimit(ctx, name, path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = api.Usage("attach.unreadable", "file", shownName(name), "cause", pathErr.Err)
	}
	if err != nil {
		return api.Attachment{}, err
	}
	mediaType, content, err := classifyAttachment(name, raw)
	if err != nil {
		return api.Attachment{}, err
	}
	file := api.Attachment{Name: name, MediaType: mediaType, Sum: api.SumOf(content)}
	r.size += int64(len(raw))
	r.contents[file.Sum] = content
	return file, nil
}

// readWithinLimit looks at a file before it opens it, since a named pipe may never open, and a huge file is slow to read.
func (r *attachmentReader) readWithinLimit(ctx context.Context, name, path string) ([]byte, error) {
	room := maxAttachedBytes - r.size
	tooLarge := api.Usage("attach.too_large", "file", shownName(name), "limit", maxAttachedBytes>>20)
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, api.Usage("attach.directory", "file", shownName(name))
	case !info.Mode().IsRegular():
		return nil, api.Usage("attach.special", "file", shownName(name))
	case info.Size() > room:
		return nil, tooLarge
	}
	raw, err := r.app.readBytes(ctx, path, room+1)
	if err == nil && int64(len(raw)) > room {
		return nil, tooLarge // it has grown meanwhile
	}
	return raw, err
}

// shownName keeps a name with a line break in it on one line of an error.
func shownName(name string) string {
	return strings.NewReplacer("\n", `\n`, "\r", `\r`).Replace(api.Clip(name, 300))
}

// classifyAttachment goes by a file's content, and returns that as the model is to get it.
func classifyAttachment(name string, raw []byte) (mediaType string, content []byte, err error) {
	mediaType = http.DetectContentType(raw)
	text, textErr := decodeText(raw, name)
	isText := textErr == nil && mediaType != "application/pdf"
	isPicture := textErr != nil && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, mediaType)
	isNamedAsPicture := slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".webp"}, strings.ToLower(filepath.Ext(name)))
	switch {
	case isPicture && !isCutShort(mediaType, raw):
		return mediaType, raw, nil
	// A failed screenshot or download leaves an empty file or an error page, which the model would be left to guess at.
	case isPicture, isText && isNamedAsPicture:
		return "", nil, api.Usage("attach.broken_picture", "file", shownName(name))
	case isText:
		return api.TextMediaType, text, nil
	}
	return "", nil, api.Usage("attach.unsupported", "file", shownName(name))
}

// isCutShort reports whether a picture lacks its end. Other damage is left for the engine to find.
func isCutShort(mediaType string, raw []byte) bool {
	switch mediaType {
	case "image/png":
		return !bytes.Contains(raw, []byte("IEND"))
	case "image/jpeg":
		return !bytes.Contains(raw, []byte{0xFF, 0xD9})
	case "image/webp":
		const headerBytes = 8
		return int64(binary.LittleEndian.Uint32(raw[4:headerBytes])) > int64(len(raw)-headerBytes)
	}
	return !bytes.Contains(raw, []byte(";")) // a GIF's trailer
}
