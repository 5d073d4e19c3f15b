package contract

import (
	"os"
	"slices"
	"strings"
	"testing"

	"de-run/internal/api"
	kit "de-run/internal/testkit"
	"de-run/internal/testkit/assert"
	"de-run/internal/testkit/harness"
)

func TestNoDeviceDeniesDeviceCommandsInChildrenAndLaterRounds(t *testing.T) {
	onEnginesWith(t, kit.SessionRules, func(t *testing.T, c harness.Caller) {
		tools := t.TempDir()
		log := tools + "/log"
		for _, name := range []string{"hdc", "devecocli", "devecocli.exe", "hvigorw"} {
			assert.NoError(t, kit.WriteProgram(tools+"/"+name, "#!/bin/sh\necho "+name+` "$@" >>`+log+"\n"))
		}
		// The shared engine's PATH is set already, so each command extends it.
		together := func(commands ...string) (reply kit.Reply) {
			for _, command := range commands {
				reply.Tools = append(reply.Tools, kit.Bash("export PATH="+tools+":$PATH; "+command).Tools...)
			}
			return reply
		}
		ran := func() []string {
			defer func() { _ = os.Remove(log) }() // there is none if nothing ran
			return slices.Sorted(strings.Lines(c.Read(log)))
		}
		onDevice := []string{
			"hdc version", "true && hdc shell ls", tools + "/hdc smode", `"` + tools + `/hdc" smode -r`, "env A=1 hdc install a.hap",
			"devecocli run", "A=1 devecocli run --module entry", tools + "/devecocli log",
			`"` + tools + `/devecocli" run`, `'` + tools + `/devecocli.exe' run`, "HDC=hdc; $HDC shell ls", "hvigorw -p module=entry onDeviceTest",
		}
		child := model.Script(together(onDevice[0], "devecocli run"), kit.Say("child"))
		allowed := []string{"devecocli build", "devecocli build --module ui", "hvigorw test", "echo hdc found >>" + log}
		first := model.Script(together(slices.Concat(onDevice, allowed)...), kit.Delegate(child.Prompt), kit.Say("done"))
		id := c.RunToEnd(api.OK, first, "--no-device").TaskID
		c.Run(0, "send", id, model.Script(together(onDevice[0]), kit.Say("again")).Prompt, "--wait")
		assert.Equal(t, "what ran", ran(), []string{"devecocli build\n", "devecocli build --module ui\n", "hdc found\n", "hvigorw test\n"})
		assert.Equal(t, "the child's calls", child.Calls(), 2)

		c.RunToEnd(api.OK, model.Script(together(onDevice...), kit.Say("done")))
		assert.Equal(t, "commands that run without the flag", len(ran()), len(onDevice))
	})
}
