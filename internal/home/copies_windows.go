package home

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/api"
)

func machineCopiesDir(env api.Env) (parent, name string) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return "", ""
	}
	sum := sha256.Sum256([]byte(user.User.Sid.String()))
	return env.Get("ProgramData"), fmt.Sprintf("de-run-%x", sum[:3])
}

// MakePrivateDir makes a folder that only this user can enter. It refuses a link, and a folder that is another user's.
func MakePrivateDir(path string) error {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return err
	}
	if err := createOwnedBy(path, user.User.Sid); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	security, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return err
	}
	owner, _, err := security.Owner()
	if err != nil {
		return err
	}
	isPlainFolder := info.Mode().Type() == fs.ModeDir
	if !isPlainFolder || !owner.Equals(user.User.Sid) {
		return &fs.PathError{Op: "use", Path: path, Err: fs.ErrPermission}
	}
	return nil
}

// createOwnedBy names the owner, since what an administrator makes would otherwise belong to all administrators.
func createOwnedBy(path string, user *windows.SID) error {
	security, err := windows.SecurityDescriptorFromString(fmt.Sprintf("O:%[1]sD:P(A;OICI;FA;;;%[1]s)", user))
	if err != nil {
		return err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: security}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	return windows.CreateDirectory(name, &attributes)
}
