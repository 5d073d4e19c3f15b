//go:build linux || darwin

package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"de-run/internal/testkit/assert"
)

// age gives files one time, which is too long ago for git to doubt their stamps.
func (c checkout) age(names ...string) {
	c.t.Helper()
	for _, name := range names {
		assert.NoError(c.t, os.Chtimes(under(c.root, name), time.Time{}, time.Unix(1_000_000_000, 500)))
	}
}

// twoCopies makes a first copy and a duplicate, with no baseline.
func (c checkout) twoCopies() []Space {
	c.t.Helper()
	spaces := []Space{c.space(".", true), c.space(".", true)}
	_, err := Create(c.t.Context(), spaces)
	assert.NoError(c.t, err)
	return spaces
}

// unstamped lists the files that git would have to read. diff-files goes by the stamps alone.
func (c checkout) unstamped(index string) []string {
	c.t.Helper()
	c.env = append(slices.Clone(c.env), "GIT_INDEX_FILE="+index)
	return splitRecords([]byte(c.git("diff-files", "--name-only", "-z")))
}

func TestDuplicateNeedsNoReadingInAnyIndexFormat(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("long-folder-name/", 12)
	tree := files{"a": "1\n", "ab": "", "sub/名字 x": "2\r\n", deep + "f": "3\n", "run": executable + "4\n", "z": "5\n", "sparse": "6\n"}
	for i := range 8 {
		tree["pad"+strings.Repeat("d", i)] = ten
	}
	for _, hash := range []string{"sha1", "sha256"} {
		for _, version := range []string{"2", "3", "4"} {
			t.Run(hash+"/"+version, func(t *testing.T) {
				t.Parallel()
				caller := newFolderOf(t, tree)
				caller.git("init", "--template=", "--object-format="+hash)
				caller.git("config", "index.version", version)
				caller.commit()
				if version != "2" {
					caller.sh("git update-index --skip-worktree sparse; rm sparse")
				}
				for name := range caller.read() {
					caller.age(name)
				}
				for _, s := range caller.twoCopies() {
					task := caller.at(s.Root())
					for _, index := range []string{s.path(indexFile), filepath.Join(s.Root(), ".git", "index")} {
						assert.Equal(t, "files to read", task.unstamped(index), []string{})
					}
					task.git("fsck") // which checks the index's own sum
					assert.Equal(t, "status", task.git("status", "--porcelain"), "")
				}
			})
		}
	}
}

func TestOnlyFilesThatEqualTheirBlobsAreStamped(t *testing.T) {
	t.Parallel()
	large := strings.Repeat("0123456789abcde\n", 10_000)
	caller := newRepo(t, files{
		"same": ten, "empty": "", "large": large, "edited": ten, "edited-late": large, "crlf": dos(ten), "crlf-late": large + "\r\n",
		"filtered": ten, "labelled": ten, "link": link + "same",
	})
	caller.write(files{
		"edited": swap(ten, "5", "x"), "edited-late": large[:len(large)-2] + "x\n",
		".git/info/attributes": "filtered filter=upper\nlabelled note= diff=go\n",
	})
	s := caller.twoCopies()[0]
	st, err := s.load()
	assert.NoError(t, err)
	src, err := s.scanSource(t.Context(), st, repo{})
	assert.NoError(t, err)
	assert.NoError(t, os.Remove(s.path(indexFile)))
	_, _, err = enterStaged(t.Context(), s.snapshotGit(st), src)
	assert.NoError(t, err)

	assert.NoError(t, s.stampKnownFiles(t.Context(), st, src))
	assert.Equal(t, "files to read", caller.at(s.Root()).unstamped(s.path(indexFile)),
		[]string{"crlf", "crlf-late", "edited", "edited-late", "filtered", "link"})
}

// Each script leaves a file whose blob is not the one in the caller's index, mostly in a way that git status overlooks.
func TestCopyStartsFromWhatGitWouldRead(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"same size and time": "git config core.trustctime false; cp -p f ../old; echo 'text $Id: 2 $' >f; touch -r ../old f",
		"assumed unchanged":  "git update-index --assume-unchanged f; echo other >f",
		"executable":         "chmod +x f",
		"now a link":         "rm f; ln -s dos f",
		"late filter":        "git config filter.upper.clean 'tr a-z A-Z'; echo 'f filter=upper' >.gitattributes",
		"late macro":         "git config filter.upper.clean 'tr a-z A-Z'; printf '[attr]loud filter=upper\\nf loud\\n' >.gitattributes",
		"late ident":         "echo 'f ident' >.gitattributes",
		"late encoding":      "echo 'latin working-tree-encoding=ISO-8859-1' >.gitattributes",
		"late line ends":     "echo 'dos text' >.gitattributes",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			caller := newFolderOf(t, files{"f": "text $Id: 1 $\n", "dos": dos(ten), "latin": "caf\xe9\n"})
			caller.age("f", "dos", "latin")
			caller.git("init", "--template=")
			caller.commit()
			caller.sh(script)
			want := strings.TrimSpace(caller.sh("export GIT_INDEX_FILE=../fresh; git -c core.safecrlf=false add --all; git write-tree"))
			if want == strings.TrimSpace(caller.git("rev-parse", "HEAD^{tree}")) {
				t.Fatal("the script changed no blob")
			}
			for _, s := range caller.twoCopies() {
				assert.NoError(t, s.TakeBaseline(t.Context()))
				st, err := s.load()
				assert.NoError(t, err)
				assert.Equal(t, "copied and baseline", []string{st.Copied, st.Base}, []string{want, want})
			}
		})
	}
}

func TestStampsHideNoEdit(t *testing.T) {
	t.Parallel()
	caller := newRepo(t, files{"old": "1\n", "recent": "1\n", "setup": "1\n", "replaced": "1\n", "mode": "1\n"})
	caller.age("old", "setup", "replaced", "mode")
	for _, s := range caller.twoCopies() {
		task := caller.at(s.Root())
		task.sh("echo 2 >setup")
		assert.NoError(t, s.TakeBaseline(t.Context()))
		task.sh("echo 2 >old; echo 2 >recent; chmod +x mode; echo 2 >new; touch -r replaced new; mv new replaced")
		wantChanges(t, s, "modified mode", "modified old", "modified recent", "modified replaced")
		assert.Equal(t, "status", task.git("status", "--porcelain"), " M mode\n M old\n M recent\n M replaced\n M setup\n")
	}
}

func TestPartialCloneGetsTheBlobsThatItLacks(t *testing.T) {
	t.Parallel()
	server := newRepo(t, files{"f": ten}, "uploadpack.allowFilter true")
	server.git("clone", "-q", "--no-checkout", "--filter=blob:none", "file://"+server.root, "../partial")
	caller := server.at(filepath.Join(filepath.Dir(server.root), "partial"))
	assert.NoError(t, os.RemoveAll(server.root))
	caller.write(files{"f": ten})
	caller.age("f")
	blobID := objectID("blob", []byte(ten), "")
	caller.gitWithInput("100644 "+blobID+"\tf\n", "update-index", "--index-info")

	_, task := caller.worktree()
	assert.Equal(t, "the file at the start", task.git("cat-file", "blob", blobID), ten)
}

func TestIndexThatIsCutOffOrUnknownIsNotParsed(t *testing.T) {
	t.Parallel()
	const idSize = 20
	for version := 2; version <= 4; version += 2 {
		caller := newFolderOf(t, files{"a": "", "ab/c": ""})
		caller.sh(fmt.Sprint("git init -q; git add .; git update-index --index-version ", version))
		data, err := os.ReadFile(under(caller.root, ".git/index"))
		assert.NoError(t, err)
		entries, _ := parseIndex(data, idSize)
		assert.Equal(t, "entries", len(entries), 2)
		assert.Equal(t, "last name", entries[1].name, "ab/c")
		for size := range data {
			_, ok := parseIndex(data[:size], idSize)
			assert.Equal(t, fmt.Sprint("parsed at ", size, " bytes"), ok, false)
		}
		data[7] = 5
		_, ok := parseIndex(data, idSize)
		assert.Equal(t, "parsed at version 5", ok, false)
	}
}
