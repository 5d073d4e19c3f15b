package view

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
)

// ShownConsumptionRows bounds the rows of usage that a model has to read.
const ShownConsumptionRows = 10

// Consumption is a table of the rows with the most tokens, one row for all the others, and the total.
func (p *Printer) Consumption(c *api.Consumption) string {
	period := p.Text("consumption.ever")
	if c.Since != nil {
		period = p.Text("consumption.period", "time", api.Time(*c.Since).Format("2006-01-02 15:04 MST"))
	}
	if len(c.Rows) == 0 {
		return p.Line("consumption.none", "period", period)
	}
	shown := len(c.Rows)
	if !p.Verbose {
		shown = min(shown, ShownConsumptionRows)
	}
	table := [][]string{append(strings.Split(p.Text("consumption.columns"), "|"), period)}
	for _, row := range c.Rows[:shown] {
		label := cmp.Or(OneLine(row.Key, 200), "?") + " " + OneLine(row.Title, 30)
		table = append(table, append(amountCells(row.Amounts), label))
	}
	if others := c.Rows[shown:]; len(others) > 0 {
		var sum api.Amounts
		for _, row := range others {
			sum.Add(row.Amounts)
		}
		table = append(table, append(amountCells(sum), p.Text("consumption.others", "count", len(others))))
	}
	table = append(table, append(amountCells(c.Total), p.Text("consumption.total")))
	out := Table("", table)
	if count := c.Total.RoundsWithoutDetails; count > 0 {
		out += p.Line("consumption.without_details", "count", count)
	}
	if c.Total.RoundsWithoutTokens+c.Total.RoundsWithoutRequests+c.Total.RoundsWithoutCost > 0 {
		out += p.Line("consumption.not_given")
	}
	return p.Truncate(out)
}

// amountCells shows an unknown count as a question mark, and puts a plus after one that leaves some rounds out.
func amountCells(a api.Amounts) []string {
	count := func(n *int, roundsLeftOut int) string { return withPlus(formatCount(n), roundsLeftOut) }
	part := func(n *int) string { return count(n, a.RoundsWithoutDetails+a.RoundsWithoutTokens) }
	cost := UnknownCount
	if a.Cost != nil {
		cost = strconv.FormatFloat(*a.Cost, 'f', 4, 64)
	}
	return []string{
		strconv.Itoa(a.Rounds), count(a.Requests, a.RoundsWithoutDetails+a.RoundsWithoutRequests), formatSeconds(a.Seconds), count(a.Tokens, a.RoundsWithoutTokens),
		part(a.InputTokens), part(a.OutputTokens), part(a.CachedTokens), withPlus(cost, a.RoundsWithoutDetails+a.RoundsWithoutCost),
	}
}

// UnknownCount stands for a count that the engine did not give.
const UnknownCount = "?"

func formatCount(n *int) string {
	if n == nil {
		return UnknownCount
	}
	return strconv.Itoa(*n)
}

func withPlus(count string, roundsLeftOut int) string {
	if count == UnknownCount || roundsLeftOut == 0 {
		return count
	}
	return count + "+"
}

func formatSeconds(seconds float64) string {
	return FormatDuration(time.Duration(seconds * float64(time.Second)))
}
