// Retimed is de-run with the durations and the version that a test chooses.
// DE_RUN_TEST_TIMING names fields of timing.Timing, as in {"Task.BackOff": "5s"},
// and DE_RUN_TEST_VERSION is the version.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"reflect"
	"strings"
	"time"

	"de-run/internal/engine/acp"
	"de-run/internal/engine/opencode"
	"de-run/internal/program"
	"de-run/internal/timing"
)

func main() {
	chosen, err := readTiming(cmp.Or(os.Getenv("DE_RUN_TEST_TIMING"), "{}"))
	if err != nil {
		log.Fatal("DE_RUN_TEST_TIMING: ", err)
	}
	drivers := append(opencode.Drivers(chosen.Engine), acp.Drivers(chosen.Engine)...)
	os.Exit(program.Main(program.Parts{Version: os.Getenv("DE_RUN_TEST_VERSION"), Timing: chosen, Drivers: drivers}))
}

func readTiming(text string) (timing.Timing, error) {
	chosen := timing.Default()
	var overrides map[string]string
	if err := json.Unmarshal([]byte(text), &overrides); err != nil {
		return chosen, err
	}
	for path, value := range overrides {
		field := reflect.ValueOf(&chosen).Elem()
		for name := range strings.SplitSeq(path, ".") {
			field = field.FieldByName(name)
			if !field.IsValid() {
				return chosen, fmt.Errorf("no duration is called %s", path)
			}
		}
		duration, err := time.ParseDuration(value)
		if err != nil {
			return chosen, err
		}
		field.Set(reflect.ValueOf(duration))
	}
	return chosen, nil
}
