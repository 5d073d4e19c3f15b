package testkit

// NativeToolSource is a custom tool that behaves as DevEco's build_project, arkts_check and hdc_log do:
// its processes are plain children of the engine, and it takes no notice of an abort.
const NativeToolSource = `import { spawn } from "node:child_process"
export default {
  description: "Runs shell commands, one after another.",
  args: { steps: { type: "array", items: { type: "string" } } },
  async execute(args, context) {
    for (const step of args.steps) {
      await new Promise((ended) => spawn("sh", ["-c", step], { cwd: context.directory, stdio: "ignore" }).on("exit", ended))
    }
    return "done"
  },
}
`

// Native calls a tool whose source is NativeToolSource.
func Native(name string, steps ...string) Reply {
	return Call(name, struct {
		Steps []string `json:"steps"`
	}{Steps: steps})
}
