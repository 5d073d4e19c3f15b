package supervisor

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"de-run/internal/api"
)

// storeContents puts attached files in a run's folder. They are on the disk before any task that names them is.
func (s *supervisor) storeContents(runID string, contents api.Contents) error {
	for _, content := range contents {
		path := s.Home.Attachment(runID, api.SumOf(content))
		if err := writeWhole(path, content); err != nil {
			return api.Fail(api.KindCrash, "store.unwritable", "path", path, "cause", err)
		}
	}
	return nil
}

// storeContentsOfSend stores the files of a send, which is a request of one command.
func (s *supervisor) storeContentsOfSend(req *api.Request) error {
	if len(req.Contents) == 0 || len(req.Commands) == 0 {
		return nil
	}
	taskID := req.Commands[0].TaskID
	runID, _ := api.SplitID(taskID)
	defer s.runs.enter(runID)()
	stored, err := s.isStored(runID)
	if err != nil {
		return err
	}
	if !stored {
		return api.Usage("usage.unknown_id", "id", taskID)
	}
	return s.storeContents(runID, req.Contents)
}

// writeWhole leaves a file whole or as it was, since another task of the run may be reading it.
func writeWhole(path string, content []byte) error {
	stored, err := os.ReadFile(path)
	if err == nil && bytes.Equal(stored, content) {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial, err := os.CreateTemp(filepath.Dir(path), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(partial.Name()) }() // it is gone after the rename
	_, err = partial.Write(content)
	err = errors.Join(err, partial.Sync(), partial.Close())
	if err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
