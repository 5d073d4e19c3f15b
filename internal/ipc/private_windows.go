package ipc

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/home"
)

// ownerOnly gives all access to this user, and takes nothing from the folder above. File modes mean nothing here.
func ownerOnly(path, inheritance string) (name *uint16, attributes *windows.SecurityAttributes, err error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, nil, err
	}
	security, err := windows.SecurityDescriptorFromString("D:P(A;" + inheritance + ";FA;;;" + user.User.Sid.String() + ")")
	if err != nil {
		return nil, nil, err
	}
	name, err = windows.UTF16PtrFromString(path)
	return name, &windows.SecurityAttributes{Length: uint32(unsafe.Sizeof(*attributes)), SecurityDescriptor: security}, err
}

// makeHome leaves the access list of a folder that exists: the user may keep other things in it.
func makeHome(dir home.Dir) error {
	if info, err := os.Stat(string(dir)); err == nil && info.IsDir() {
		return nil
	}
	name, attributes, err := ownerOnly(string(dir), "OICI")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(string(dir)), 0o700); err != nil {
		return err
	}
	if err := windows.CreateDirectory(name, attributes); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil // another caller was first
}

// createPrivate makes a file that is the owner's alone from its first moment.
func createPrivate(path string) (*os.File, error) {
	name, attributes, err := ownerOnly(path, "")
	if err != nil {
		return nil, err
	}
	h, err := windows.CreateFile(name, windows.GENERIC_WRITE|windows.WRITE_DAC, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE,
		attributes, windows.CREATE_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(h), path)
	// A file that was there keeps its own list, which copying the home may have widened.
	if err := windows.SetKernelObjectSecurity(h, windows.DACL_SECURITY_INFORMATION, attributes.SecurityDescriptor); err != nil {
		_ = file.Close()
		return nil, &fs.PathError{Op: "restrict", Path: path, Err: err}
	}
	return file, nil
}
