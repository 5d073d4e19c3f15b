package home

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"de-run/internal/api"
)

// MemoryBudgetOf reads DE_RUN_MEMORY, such as 1500M or 2.5G, in MB. It is 0 if the variable is not set.
func MemoryBudgetOf(env api.Env) (budgetMB int, err error) {
	text := env.Get("DE_RUN_MEMORY")
	if text == "" {
		return 0, nil
	}
	// A bare number is refused, since it could be meant as bytes, megabytes or engines.
	parts := regexp.MustCompile(`^(\d{1,6}(?:\.\d+)?) ?([MG])(?:I?B)?$`).FindStringSubmatch(strings.ToUpper(text))
	var size float64
	if parts != nil {
		size, _ = strconv.ParseFloat(parts[1], 64) // the pattern admits only numbers
	}
	if size == 0 {
		return 0, api.Usage("usage.memory", "value", api.Clip(text, 80))
	}
	if parts[2] == "G" {
		size *= 1024
	}
	return int(math.Ceil(size)), nil
}
