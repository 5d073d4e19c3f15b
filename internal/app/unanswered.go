package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
)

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
