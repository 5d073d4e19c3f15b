package harmony

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/api"
	"de-run/internal/home"
	"de-run/internal/testkit/assert"
)

func write(t *testing.T, path, content string) {
	t.Helper()
	assert.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	assert.NoError(t, os.WriteFile(path, []byte(content), 0o600))
}

func TestWhichDirectoriesAreOfAProject(t *testing.T) {
	user := t.TempDir()
	for name := range strings.FieldsSeq(`oh-package.json5 app/build-profile.json5 app/entry/src/a app/tool/.git/HEAD lib/oh-package.json5
		cross/.git/HEAD cross/ohos/oh-package.json5 cross/ios/a web/.git/HEAD web/.cache/oh-package.json5 web/clone/.git/HEAD web/clone/oh-package.json5
		work/one/oh-package.json5 odd/oh-package.json5/a`) {
		write(t, filepath.Join(user, name), "")
	}
	for dir, want := range map[string]bool{
		"app": true, "app/entry/src": true, "lib": true, "cross": true, "cross/ohos": true,
		"app/tool": false, "cross/ios": false, "web": false, "work": false, "odd": false, ".": false,
	} {
		assert.Equal(t, dir, IsProject(filepath.Join(user, dir), user), want)
	}
}

func TestCopyNamesAreShortAndPlain(t *testing.T) {
	for name, want := range map[string]string{
		"MyApp": "MyApp", "我的应用": "app", "商城 shop_2": "shop_2", ".git": "git", "café.app": "caf-app", strings.Repeat("a", 40): strings.Repeat("a", 16),
	} {
		assert.Equal(t, name, CopyName(name), want)
	}
}

func TestTheListOfDaemonsIsReadInAnyForm(t *testing.T) {
	user := home.Canonical(t.TempDir())
	root := filepath.Join(user, "copy")
	entry := func(pid, dir string) string { return fmt.Sprintf(`{"pid": %s, "cwdPath": %q}`, pid, dir) }
	for list, want := range map[string][]int{
		`{"a": ` + entry("7", root) + `, "b": ` + entry("8", root+"2") + `}`: {7},
		`{"daemons": [` + entry(`"7"`, filepath.Join(root, "app")) + `]}`:    {7},
		`[` + entry("7", root) + `,` + entry("7", user) + `]`:                nil,
		`[` + entry("1", root) + `,` + entry("-7", root) + `]`:               nil,
		entry("7", "copy"): nil,
		`{"a": {"pid": 7`:  nil,
		`null`:             nil,
	} {
		write(t, filepath.Join(user, ".hvigor", "daemon", "cache", "daemon-sec.json"), list)
		found := DaemonsIn(root, api.Env{"HOME=" + user, "USERPROFILE=" + user})
		assert.Equal(t, list, fmt.Sprint(found.PIDs), fmt.Sprint(want))
	}
}
