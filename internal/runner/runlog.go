package runner

import (
	"fmt"
	"log"
	"os"

	"de-run/internal/api"
)

// LogToRun adds a line to the log of a task's run. That log is only a help, so failing to write it stops nothing.
// The file is not kept open: a run has few lines, and clean may remove its folder at any time.
func (s *Services) LogToRun(taskID, format string, values ...any) {
	runID, _ := api.SplitID(taskID)
	file, err := os.OpenFile(s.Home.RunLog(runID), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	log.New(file, "", log.LstdFlags|log.Lmicroseconds).Println(taskID, fmt.Sprintf(format, values...))
}
