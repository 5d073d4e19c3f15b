package ipc

import (
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"

	"de-run/internal/api"
)

// ownerOnly gives all access to this user, and takes nothing from the folder above. File modes mean nothing here.
func ownerOnly(inheritance string) (*windows.SECURITY_DESCRIPTOR, error) {
	user, err := windows.GetCurrentProcessToken().GetTokenUser()
	if err != nil {
		return nil, err
	}
	return windows.SecurityDescriptorFromString("D:P(A;" + inheritance + ";FA;;;" + user.User.Sid.String() + ")")
}

// makeHome leaves the access list of a folder that is already in use: the user may keep other things in it.
func makeHome(home api.Home) error {
	if err := os.MkdirAll(string(home), 0o700); err != nil {
		return err
	}
	if entries, err := os.ReadDir(string(home)); err != nil || len(entries) > 0 {
		return err
	}
	security, err := ownerOnly("OICI")
	if err != nil {
		return err
	}
	return restrict(string(home), security)
}

func restrict(path string, security *windows.SECURITY_DESCRIPTOR) error {
	list, _, err := security.DACL()
	if err != nil {
		return err
	}
	return windows.SetNamedSecurityInfo(path, windows.SE_FILE_OBJECT,
		windows.DACL_SECURITY_INFORMATION|windows.PROTECTED_DACL_SECURITY_INFORMATION, nil, nil, list, nil)
}

// createPrivate makes a file that is the owner's alone from its first moment.
func createPrivate(path string) (*os.File, error) {
	security, err := ownerOnly("")
	if err != nil {
		return nil, err
	}
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, err
	}
	attributes := windows.SecurityAttributes{SecurityDescriptor: security}
	attributes.Length = uint32(unsafe.Sizeof(attributes))
	h, err := windows.CreateFile(name, windows.GENERIC_WRITE, windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE, &attributes, windows.CREATE_ALWAYS, windows.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "create", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(h), path)
	// A file that was there keeps its own list, which a copy of the home may have widened.
	if err := restrict(path, security); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}
