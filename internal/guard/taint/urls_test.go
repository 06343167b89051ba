package taint

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// The reference unquotes every string whole.
func FuzzURLsIn(f *testing.F) {
	for _, seed := range []string{
		"see https://a.example/x?y=1&z=2, or <http://b.example/>\nhttps://c.example/é\thttp https://d.example/\bx https://e.example/\x1b[0m",
		`"https://a.example/\u" http://b.example\http://c.example/\\/ httphttps://d.example/😀`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		quoted, _ := json.Marshal(map[string][]string{text: {text, text}})
		// As Go writes it, and as PHP does.
		for _, raw := range []string{string(quoted), strings.ReplaceAll(string(quoted), "/", `\/`)} {
			var want []string
			for whole := range texts([]byte(raw)) {
				want = append(want, urlInText().FindAllString(whole, -1)...)
			}
			if got := slices.Collect(urlsIn([]byte(raw))); len(want) < maxGiven && !slices.Equal(got, want) || want != nil && !hasWebScheme([]byte(raw)) {
				t.Errorf("%s has %q, want %q", raw, got, want)
			}
		}
	})
}
