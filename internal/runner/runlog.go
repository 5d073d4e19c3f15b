package runner

import (
	"fmt"
	"log"

	"de-run/internal/api"
	"de-run/internal/logfile"
)

// LogToRun adds a line to the log of a task's run. That log is only a help, so failing to write it stops nothing.
// The file is not kept open: a run has few lines, and clean may remove its folder at any time.
func (s *Services) LogToRun(taskID, format string, values ...any) {
	runID, _ := api.SplitID(taskID)
	s.runLogMu.Lock()
	defer s.runLogMu.Unlock()
	file, err := logfile.Open(s.Home.RunLog(runID))
	if err != nil {
		return
	}
	defer file.Close()
	log.New(file, "", log.LstdFlags|log.Lmicroseconds).Println(taskID, fmt.Sprintf(format, values...))
}
