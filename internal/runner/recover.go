package runner

import (
	"context"

	"de-run/internal/api"
	"de-run/internal/engine"
	"de-run/internal/panics"
	"de-run/internal/task"
)

// recoverOrphan proves that nothing of an orphan still runs, then reads its open round. It sends nothing.
func (j job) recoverOrphan(ctx context.Context) jobEvent {
	if err := j.proveStopped(); err != nil {
		return stopUnconfirmed(err, api.KindCrash, "engine.unswept")
	}
	if !j.state.RoundOpen {
		return jobEvent{event: task.Finished{}}
	}
	// The engine knows nothing of a retest, whose answer is stored with it.
	if j.state.Round.Retest {
		report := j.state.Round.Report
		report.Ending = task.Answered
		return jobEvent{event: j.finishedOrFailed(report)}
	}
	var report task.Report
	var steps []api.Step
	err := panics.Catch(func() (err error) {
		report, steps, err = j.readOpenRound(ctx)
		return err
	})
	if fault := api.AsFault(err, api.KindEngine, "supervisor.failed"); fault != nil {
		// A transcript that is gone stays gone, and a panic would come again. After any other failure, the next try may find an answer in it.
		transcriptIsGone := fault.Kind == api.KindSession || fault.Kind == api.KindWorkspace
		if !transcriptIsGone && !panics.Caused(err) {
			return jobEvent{event: task.RoundUnread{Fault: fault}}
		}
		report = j.lastProgress()
	}
	return jobEvent{event: j.finishedOrFailed(report), steps: j.inThisRound(steps)}
}

func (j job) proveStopped() error {
	if err := j.services.Pool.AwaitQuarantined(j.state.Round.ProcessTag); err != nil {
		return err
	}
	return j.services.Children.SweepTask(&j.state)
}

func (j job) readOpenRound(ctx context.Context) (task.Report, []api.Step, error) {
	if j.omissions().PastRounds {
		return j.lastProgress(), nil, nil
	}
	if err := j.checkWorkDir(); err != nil {
		return task.Report{}, nil, err
	}
	launch, err := j.engineLaunch(ctx)
	if err != nil {
		return task.Report{}, nil, err
	}
	lease, err := j.services.Pool.Acquire(ctx, launch, j.workDirs().Dir, j.forRound())
	if err != nil {
		return task.Report{}, nil, err
	}
	defer j.services.Pool.Release(lease)
	reader, canRead := lease.Directory.(engine.RoundReader)
	if !canRead {
		return j.lastProgress(), nil, nil
	}
	return reader.ReadRound(ctx, j.state.Session, &j.state.Round)
}

// lastProgress stands in for a round that cannot be read back. It never counts as an answer.
func (j job) lastProgress() task.Report {
	report := j.state.Round.Report
	report.Ending = task.Cut
	return report
}
