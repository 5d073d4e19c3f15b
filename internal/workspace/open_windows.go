package workspace

import (
	"io/fs"
	"os"
)

func openRegular(name string, flag int, perm fs.FileMode) (*os.File, error) {
	return os.OpenFile(name, flag, perm)
}
