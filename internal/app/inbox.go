package app

import (
	"slices"

	"de-run/internal/api"
	"de-run/internal/store"
	"de-run/internal/workspace"
)

// fewInInbox is the most older tasks that a listing shows for being unread, and the most for their unapplied work. More are counted.
const fewInInbox = 20

// inbox adds to a listing the finished tasks that still need the caller, though they are not among the latest.
type inbox struct {
	*lister
	// limit is the most tasks to add of each kind.
	limit  int
	listed map[string]bool
}

// addInbox is given the finished tasks that were loaded, and then left out for their age.
func (l *lister) addInbox(older []api.Row) error {
	in := inbox{lister: l, limit: fewInInbox, listed: map[string]bool{}}
	if l.options.Inbox {
		in.limit = api.MaxInboxCount
	}
	for _, row := range l.listing.Rows() {
		in.listed[row.TaskID] = true
	}
	l.listing.InboxCommand = l.inboxCommand()
	if l.options.Run != "" {
		in.addFromRows(older)
		return nil
	}
	return l.app.withStore(in.addFromStore)
}

func (l *lister) inboxCommand() string {
	command := "de-run list --inbox"
	if l.options.Inbox {
		command = "de-run list --recent N"
	}
	if l.options.Run != "" {
		command += " --run " + shellQuote(l.options.Run)
	}
	if l.options.Dir != "" {
		command += " --dir " + shellQuote(l.options.Dir)
	}
	return command
}

// shows reports whether all of so many tasks are listed, or with --inbox as many as may be.
func (in *inbox) shows(count int) bool { return count <= in.limit || in.options.Inbox }

func (in *inbox) addFromRows(older []api.Row) {
	unread := countRows(older, (*api.Task).HasUnreadReport)
	unapplied := countRows(older, (*api.Task).HasUnappliedWork)
	failures := 0
	for i := range older {
		row := &older[i]
		if row.Unread && row.HasFailed() {
			failures++
		}
		forUnread := row.Unread && (in.shows(unread) || row.HasFailed() && failures <= in.limit)
		forWork := row.HasUnappliedWork() && in.shows(unapplied)
		if forUnread || forWork {
			in.listing.Inbox = append(in.listing.Inbox, *row)
		}
	}
	in.listing.Summary.MoreUnread = unread - countRows(in.listing.Inbox, (*api.Task).HasUnreadReport)
	in.listing.Summary.MoreUnapplied = unapplied - countRows(in.listing.Inbox, (*api.Task).HasUnappliedWork)
}

func (in *inbox) addFromStore(db *store.Store) error {
	listing := in.listing
	unreadInRecent := countRows(listing.Recent, (*api.Task).HasUnreadReport)
	// The room beyond the count's own limit is for the tasks that get a row.
	unread, err := db.CountUnread(in.project, unreadInRecent+2*in.limit+api.MaxInboxCount)
	if err != nil {
		return err
	}
	unread -= unreadInRecent
	if unread > 0 {
		ids, err := db.Unread(in.project, !in.shows(unread), unreadInRecent+in.limit)
		if err != nil {
			return err
		}
		in.add(ids, (*api.Task).HasUnreadReport)
	}
	if err := in.addUnapplied(db); err != nil {
		return err
	}
	if unread > in.limit {
		listing.Summary.MoreUnread = min(unread-countRows(listing.Inbox, (*api.Task).HasUnreadReport), api.MaxInboxCount)
	}
	slices.SortStableFunc(listing.Inbox, compareRows)
	return nil
}

func (in *inbox) addUnapplied(db *store.Store) error {
	marked := in.unlisted(workspace.TasksWithUnappliedWork(in.app.Home))
	if len(marked) == 0 {
		return nil
	}
	ids, err := db.FinishedAmong(marked, in.project)
	if in.shows(len(ids)) {
		in.add(ids, (*api.Task).HasUnappliedWork)
	}
	in.listing.Summary.MoreUnapplied = min(len(in.unlisted(ids)), api.MaxInboxCount)
	return err
}

func (in *inbox) unlisted(ids []string) []string {
	return slices.DeleteFunc(ids, func(id string) bool { return in.listed[id] })
}

// add gives a row to each task that, once it is loaded, still belongs in the inbox.
func (in *inbox) add(ids []string, belongs func(*api.Task) bool) {
	ids = in.unlisted(slices.Clone(ids))
	for _, id := range ids[:min(len(ids), in.limit)] {
		in.listed[id] = true
		tasks, err := in.app.loadStored(id, in.options.History)
		in.addError(runIDOf(id), err)
		if len(tasks) > 0 && belongs(&tasks[0].Task) {
			in.listing.Inbox = append(in.listing.Inbox, in.rowOf(&tasks[0]))
		}
	}
}

func countRows(rows []api.Row, counts func(*api.Task) bool) (count int) {
	for i := range rows {
		if counts(&rows[i].Task) {
			count++
		}
	}
	return count
}
