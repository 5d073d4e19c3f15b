package pool

import (
	"errors"

	"de-run/internal/api"
	"de-run/internal/engine"
)

func isIncomplete(loaded engine.Directory) bool {
	loader, mayBePartial := loaded.(engine.PartialLoader)
	return mayBePartial && loader.IsIncomplete()
}

func checkCatalogue(loaded engine.Directory) error {
	checker, hasCatalogue := loaded.(engine.CatalogueChecker)
	if !hasCatalogue {
		return nil
	}
	return checker.CheckCatalogue()
}

// RetireToReload retires the lease's engine if err came from a directory that was not loaded in full, and that
// a running round keeps from being loaded again. It reports whether it did, so that another engine may succeed.
func (p *Pool) RetireToReload(lease *Lease, err error) bool {
	fault, isFault := errors.AsType[*api.Fault](err)
	if !isFault || fault.Code != engine.CodeNotLoaded {
		return false
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for other := range lease.engine.leases {
		if other.dir == lease.dir && !other.roundBegan.IsZero() {
			lease.engine.retire()
			return true
		}
	}
	return false
}
