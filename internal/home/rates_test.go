package home

import (
	"testing"

	"de-run/internal/api"
	"de-run/internal/testkit/assert"
)

func TestRatesThatMeanTheSameReadTheSame(t *testing.T) {
	for value, want := range map[string]string{
		"":                                 "",
		"deveco=50/1m,acme=25/15s":         "acme=25/15s,deveco=50/1m",
		" deveco = 50/60s , acme=25/15s,":  "acme=25/15s,deveco=50/1m",
		"a=1/90s,b=2/10m,c=3/1d,d=4/1h10m": "a=1/1m30s,b=2/10m,c=3/24h,d=4/1h10m",
		"a=10/500ms,deveco=off":            "a=10/500ms,deveco=off",
	} {
		env := api.Env{"DE_RUN_HOME=/state", "DE_RUN_RATE=" + value}
		_, err := ReadSettings(env, "")
		assert.NoError(t, err)
		assert.Equal(t, value, RateText(env), want)
	}
}

func TestABadRateIsRefused(t *testing.T) {
	for code, values := range map[string][]string{
		"rate.malformed": {
			"50/1m", "=50/1m", "acme", "acme=", "acme=50", "acme=50/", "acme=50/m", "acme=50/60", "acme=0/1m", "acme=-1/1m", "acme=1.5/1m",
			"acme=50/0", "acme=50/-1m", "acme=50/9999d", "acme=99999999999/1m", "a=1/1m b=2/1m", "a=1/1m;b=2/1m", "a=1/1m,b",
		},
		"rate.names_model": {"deveco/GLM=50/1m"},
		"rate.repeated":    {"a=1/1m,a=2/1s", "a=off,a=off"},
	} {
		for _, value := range values {
			_, err := ReadSettings(api.Env{"DE_RUN_HOME=/state", "DE_RUN_RATE=" + value}, "")
			assert.Equal(t, value, api.Value(api.AsFault(err, api.KindCrash, "")).Code, code)
		}
	}
}
