package api

// Totals is what a task has used in all its rounds, the open one included.
type Totals struct {
	Seconds      float64 `json:"seconds"`
	TotalActions int     `json:"total_actions"`
	// Tokens is null if the engine has not counted those of some round.
	Tokens *int `json:"tokens"`
}

// Consumption is the output of usage.
type Consumption struct {
	// By is what a row stands for.
	By string `json:"by"`
	// Since is null if all that is stored was counted.
	Since *float64 `json:"since"`
	// Rows has the one with the most tokens first.
	Rows     []ConsumptionRow `json:"rows"`
	Total    Amounts          `json:"total"`
	Warnings []string         `json:"warnings,omitempty"`
}

// The values of Consumption.By.
const (
	ByTask    = "task"
	ByModel   = "model"
	ByProject = "project"
)

// ConsumptionRow is what one task, model or project has used.
type ConsumptionRow struct {
	// Key is a task's ID, a model or a project's path.
	Key string `json:"key"`
	// Title is a task's name, or else the start of its first prompt.
	Title string `json:"title,omitempty"`
	Amounts
}

// Amounts is what some rounds have used.
type Amounts struct {
	Rounds  int     `json:"rounds"`
	Seconds float64 `json:"seconds"`
	// Each count leaves out the rounds that lack it, and is null if there are no others.
	Tokens       *int     `json:"tokens"`
	Requests     *int     `json:"requests"`
	InputTokens  *int     `json:"input_tokens"`
	OutputTokens *int     `json:"output_tokens"`
	CachedTokens *int     `json:"cached_tokens"`
	Cost         *float64 `json:"cost"`
	// RoundsWithoutDetails were stored by a release that kept only their time and their tokens.
	RoundsWithoutDetails int `json:"rounds_without_details,omitempty"`
	// These rounds ran on an agent that does not give the count.
	RoundsWithoutTokens   int `json:"rounds_without_tokens,omitempty"`
	RoundsWithoutRequests int `json:"rounds_without_requests,omitempty"`
	RoundsWithoutCost     int `json:"rounds_without_cost,omitempty"`
}

// Add adds other amounts to these.
func (a *Amounts) Add(other Amounts) {
	a.Rounds += other.Rounds
	a.Seconds += other.Seconds
	a.Tokens = sumOfKnown(a.Tokens, other.Tokens)
	a.Requests = sumOfKnown(a.Requests, other.Requests)
	a.InputTokens = sumOfKnown(a.InputTokens, other.InputTokens)
	a.OutputTokens = sumOfKnown(a.OutputTokens, other.OutputTokens)
	a.CachedTokens = sumOfKnown(a.CachedTokens, other.CachedTokens)
	a.Cost = sumOfKnown(a.Cost, other.Cost)
	a.RoundsWithoutDetails += other.RoundsWithoutDetails
	a.RoundsWithoutTokens += other.RoundsWithoutTokens
	a.RoundsWithoutRequests += other.RoundsWithoutRequests
	a.RoundsWithoutCost += other.RoundsWithoutCost
}

func sumOfKnown[T int | float64](a, b *T) *T {
	if b == nil {
		return a
	}
	return new(Value(a) + *b)
}
