package proc

// DescribeTree describes the child and the processes that run below it, each before those below it.
func (c *Child) DescribeTree() ([]Description, error) {
	found, err := withDescendants(func(p Identity, _ int) bool { return p.PID == c.PID })
	var all []Description
	for _, p := range found {
		all = append(all, descriptionOf(p.PID))
	}
	return all, err
}
