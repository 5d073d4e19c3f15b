package engine

// File is an attachment as the model is to get it.
type File struct {
	// Text introduces the file, and holds the whole of one that is no picture.
	Text string
	// MediaType and Picture are empty for a text file.
	MediaType string
	Picture   []byte
}

// FileTaker is a Session whose prompt can carry files. api.Model says which models take pictures.
type FileTaker interface {
	// TakeFiles gives the files of the prompt that Run will send.
	TakeFiles(files []File)
}
