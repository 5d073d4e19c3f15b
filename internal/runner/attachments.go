package runner

import (
	"os"
	"slices"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/task"
)

// model is the session's, or nil if the engine does not list it.
func (h *sessionHandle) model() *api.Model {
	name := h.session.Placement().Model
	models := h.lease.Directory.Models().Models
	i := slices.IndexFunc(models, func(model api.Model) bool { return model.Model == name })
	if i < 0 {
		return nil
	}
	return &models[i]
}

// checkModelSees refuses a model that would be left to answer without a picture of the task's.
func (j job) checkModelSees(handle *sessionHandle) error {
	picture := j.state.PictureToSee()
	if picture == "" {
		return nil
	}
	name := handle.session.Placement().Model
	model := handle.model()
	switch {
	case model == nil:
		return api.Fail(api.KindModel, "attach.unknown_model", "model", name, "file", api.Clip(picture, 300))
	case !model.Images:
		return api.Fail(api.KindModel, task.CodeCannotSee, "model", name, "file", api.Clip(picture, 300))
	}
	return nil
}

// handOverFiles gives the session the files of the next prompt.
func (j job) handOverFiles(session engine.Session) error {
	files, err := j.services.readFiles(j.state.ID, j.state.NextFiles())
	if err != nil || len(files) == 0 {
		return err
	}
	taker, takesFiles := session.(engine.FileTaker)
	if !takesFiles {
		return api.Fail(api.KindEngine, "attach.engine_takes_none", "engine", j.state.Spec.Engine.Name)
	}
	taker.TakeFiles(files)
	return nil
}

// readFiles reads attachments from their run's folder.
func (s *Services) readFiles(taskID string, attachments []api.Attachment) (files []engine.File, err error) {
	runID, _ := api.SplitID(taskID)
	for _, attachment := range attachments {
		path := s.Home.Attachment(runID, attachment.Sum)
		content, err := os.ReadFile(path)
		if err != nil || api.SumOf(content) != attachment.Sum {
			return nil, api.Fail(api.KindCrash, "attach.lost", "file", api.Clip(attachment.Name, 300), "path", path)
		}
		file := engine.File{Text: task.FileText(attachment, content)}
		if attachment.IsPicture() {
			file.MediaType = attachment.MediaType
			file.Picture = content
		}
		files = append(files, file)
	}
	return files, nil
}
