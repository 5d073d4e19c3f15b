package app

import (
	"errors"
	"slices"

	"de-run/internal/api"
	"de-run/internal/ipc"
	"de-run/internal/store"
)

// receiptsWithoutAnswer has no receipt for a cancel with IfLive, which would show an ended task as pending.
func (a *App) receiptsWithoutAnswer(commands []api.Command, targetOf map[string]*loadedTask, callErr error) ([]api.Receipt, error) {
	commands = slices.DeleteFunc(slices.Clone(commands), func(command api.Command) bool { return command.IfLive })
	if len(commands) == 0 {
		return nil, api.Fail(api.KindTimeout, "supervisor.cancel_unconfirmed")
	}
	receipts := make([]api.Receipt, len(commands))
	for i, command := range commands {
		receipts[i] = api.Receipt{
			TaskID:    command.TaskID,
			SessionID: targetOf[command.TaskID].SessionID,
			CommandID: command.ID,
			Status:    api.Pending,
			Fault:     api.Fail(api.KindTimeout, "task.unconfirmed"),
		}
	}
	if !errors.Is(callErr, ipc.ErrUnanswered) {
		a.settleFromStore(commands, receipts)
	}
	return receipts, nil
}

// settleFromStore corrects the unconfirmed receipts of commands that no supervisor holds any more. Such a command
// is stored or will never take effect, and its caller must know which. A receipt stays as it is if the store cannot tell.
func (a *App) settleFromStore(commands []api.Command, receipts []api.Receipt) {
	for i, command := range commands {
		_ = a.withStore(func(db *store.Store) error { return settle(db, command, &receipts[i]) })
	}
}

func settle(db *store.Store, command api.Command, receipt *api.Receipt) error {
	// A command leaves the state when its receipt is stored, so in this order neither is missed.
	records, err := db.Get(command.TaskID, false)
	if err != nil || len(records) == 0 {
		return err
	}
	stored, err := db.Receipt(command)
	state := &records[0].State
	isWaiting := slices.ContainsFunc(state.Commands, func(c api.Command) bool { return c.ID == command.ID })
	switch {
	case stored != nil:
		*receipt = *stored
	case err == nil && !isWaiting:
		receipt.Status = state.Status()
		receipt.Fault = api.Fail(api.KindCrash, "supervisor.not_sent")
	}
	return err
}
