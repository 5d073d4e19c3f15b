//go:build unix

package opencode

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"de-run/internal/engine"
	"de-run/internal/home"
	"de-run/internal/testkit/assert"
)

func TestTheOriginalIsFoundHoweverItIsSpelled(t *testing.T) {
	userHome := home.Canonical(t.TempDir())
	original := filepath.Join(userHome, "my app")
	copyRoot := filepath.Join(original, ".copies", "1", "my app")
	assert.NoError(t, os.MkdirAll(copyRoot, 0o700))
	assert.NoError(t, os.Symlink(original, filepath.Join(userHome, "link")))
	finder := originalFinder{dirs: engine.WorkDirs{Dir: copyRoot, Original: original, Copy: copyRoot}, userHome: userHome}
	for command, want := range map[string]bool{
		`sed -i s/a/b/ "ORIGINAL/f"`:  true,
		`cd 'ORIGINAL' && make`:       true,
		`echo x >~/my\ app/f`:         true,
		`touch "$HOME"/"my app"/f`:    true,
		`touch ~/link/new/f`:          true,
		`cp f ../../../f`:             true,
		`cp "COPY/f" "ORIGINAL/f"`:    true,
		`sed -i s/a/b/ "COPY/f"`:      false,
		`ls "ORIGINAL-old" ~/other /`: false,
		`ls "/backupORIGINAL"`:        false,
		`git diff main..HEAD`:         false,
	} {
		input := toolInput{Command: strings.NewReplacer("ORIGINAL", original, "COPY", copyRoot).Replace(command)}
		assert.Equal(t, command, finder.isNamedBy("bash", input), want)
	}
	assert.Equal(t, "a command's folder", finder.isNamedBy("bash", toolInput{Command: "make", Workdir: original}), true)
	assert.Equal(t, "an edit", finder.isNamedBy("edit", toolInput{FilePath: original + "/f"}), true)
	assert.Equal(t, "a read", finder.isNamedBy("read", toolInput{FilePath: original + "/f"}), false)
	assert.Equal(t, "in place", originalFinder{}.isNamedBy("bash", toolInput{Command: "ls " + original}), false)
}
