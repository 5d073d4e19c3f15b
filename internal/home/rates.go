package home

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"de-run/internal/api"
)

const (
	rateVariable = "DE_RUN_RATE"
	// rateOff takes the place of a rate for a provider that is never to be paced.
	rateOff = "off"
	// longestRateWindow keeps sums of windows from overflowing.
	longestRateWindow = 366 * 24 * time.Hour
)

// RationsOf reads DE_RUN_RATE of a caller, who has refused a bad value already.
func RationsOf(env api.Env) api.Rations {
	rations, _ := readRations(env)
	return rations
}

// RateText is DE_RUN_RATE, written so that values which mean the same are equal.
func RateText(env api.Env) string {
	rations := RationsOf(env)
	var entries []string
	for _, provider := range slices.Sorted(maps.Keys(rations)) {
		text := rateOff
		if !rations[provider].IsOff {
			text = rations[provider].Requests.String()
		}
		entries = append(entries, provider+"="+text)
	}
	return strings.Join(entries, ",")
}

// readRations reads a list such as deveco=50/1m,acme=25/15s.
func readRations(env api.Env) (api.Rations, error) {
	rations := api.Rations{}
	for entry := range strings.SplitSeq(env.Get(rateVariable), ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			continue
		}
		provider, text, _ := strings.Cut(entry, "=")
		provider = strings.TrimSpace(provider)
		ration, isValid := parseRation(strings.TrimSpace(text))
		_, isRepeated := rations[provider]
		switch {
		case provider == "" || !isValid:
			return nil, api.Usage("rate.malformed", "value", api.Clip(entry, 200))
		case strings.Contains(provider, "/"):
			return nil, api.Usage("rate.names_model", "value", api.Clip(entry, 200), "provider", api.Clip(api.ProviderOf(provider), 200))
		case isRepeated:
			return nil, api.Usage("rate.repeated", "provider", api.Clip(provider, 200))
		}
		rations[provider] = ration
	}
	return rations, nil
}

func parseRation(text string) (ration api.Ration, isValid bool) {
	if text == rateOff {
		return api.Ration{IsOff: true}, true
	}
	countText, windowText, _ := strings.Cut(text, "/")
	count, countErr := strconv.ParseInt(countText, 10, 32)
	window, windowErr := ParseDuration(windowText)
	isValid = countErr == nil && windowErr == nil && count > 0 && window > 0 && window <= longestRateWindow
	return api.Ration{Requests: api.Rate{Count: int(count), Window: window}}, isValid
}
