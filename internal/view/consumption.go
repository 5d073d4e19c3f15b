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
	return p.Truncate(out)
}

// amountCells shows an unknown detail as a question mark, and puts a plus after one that leaves some rounds out.
func amountCells(a api.Amounts) []string {
	detail := func(text string) string {
		switch {
		case a.Requests == nil:
			return "?"
		case a.RoundsWithoutDetails > 0:
			return text + "+"
		}
		return text
	}
	count := func(n *int) string { return detail(strconv.Itoa(api.Value(n))) }
	return []string{
		strconv.Itoa(a.Rounds), count(a.Requests), formatSeconds(a.Seconds), strconv.Itoa(a.Tokens),
		count(a.InputTokens), count(a.OutputTokens), count(a.CachedTokens), detail(strconv.FormatFloat(api.Value(a.Cost), 'f', 4, 64)),
	}
}

func formatSeconds(seconds float64) string {
	return FormatDuration(time.Duration(seconds * float64(time.Second)))
}
