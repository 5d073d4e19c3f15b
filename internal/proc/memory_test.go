package proc

import (
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"de-run/internal/testkit/assert"
)

func TestTheLowestCgroupLimitCounts(t *testing.T) {
	const none = math.MaxUint64
	for name, c := range map[string]struct {
		memberships string
		// files are PATH=TEXT, below the mount.
		files string
		want  uint64
	}{
		"no cgroups":           {"", "", none},
		"v2 with no limit":     {"0::/a\n", "a/memory.max=max", none},
		"v2":                   {"0::/a/b\n", "a/b/memory.max=100 a/memory.max=200 other/memory.max=1", 100},
		"v2, limited above":    {"0::/a/b\n", "a/b/memory.max=max a/memory.max=200", 200},
		"v2 in a container":    {"0::/\n", "memory.max=300", 300},
		"outside its own view": {"0::/../../a\n", "memory.max=300", 300},
		"v1":                   {"5:cpu:/x\n4:blkio,memory:/a:b\n0::/\n", "memory/a:b/memory.limit_in_bytes=400 memory/x/memory.limit_in_bytes=1", 400},
		"v1 in a container":    {"4:memory:/docker/abc\n", "memory/memory.limit_in_bytes=500", 500},
	} {
		root := fstest.MapFS{"proc/self/cgroup": {Data: []byte(c.memberships)}}
		for file := range strings.FieldsSeq(c.files) {
			path, text, _ := strings.Cut(file, "=")
			root["sys/fs/cgroup/"+path] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		assert.Equal(t, name, cgroupMemoryLimit(root), c.want)
	}
}

func TestTheMachinesMemoryCanBeRead(t *testing.T) {
	usable := UsableMemory()
	assert.Equal(t, "between 64 MB and a petabyte", usable > 64<<20 && usable < 1<<50, true)
}
