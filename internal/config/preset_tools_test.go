package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/wildcard"
)

// realTools returns the arguments of each tool that a preset's servers were seen to have.
func realTools(t *testing.T, preset string) map[string][]string {
	t.Helper()
	files, _ := filepath.Glob("testdata/tools/" + preset + ".*")
	tools := map[string][]string{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			if words := strings.Fields(line); words[0] != "#" {
				tools[words[0]] = append(tools[words[0]], words[1:]...)
			}
		}
	}
	if len(tools) == 0 {
		t.Fatalf("testdata/tools has no tool of preset %s", preset)
	}
	return tools
}

func hasArgument(arguments []string, key string) bool {
	return slices.ContainsFunc(arguments, func(a string) bool { return strings.HasPrefix(argumentOf(a)+".", argumentOf(key)+".") })
}

func TestPresetKeysAreTheServers(t *testing.T) {
	for _, name := range presetNames() {
		s, tools := parse(t, oneFS+"    preset: "+name).Servers[0], realTools(t, name)
		for _, rule := range s.preset.tools {
			var arguments []string
			matched := false
			for tool := range tools {
				if wildcard.Match(rule.pattern, tool) {
					matched, arguments = true, append(arguments, tools[tool]...)
				}
			}
			if !matched {
				t.Errorf("%s: no tool matches %s", name, rule.pattern)
			}
			want := func(arguments []string, key string) {
				if !hasArgument(arguments, key) {
					t.Errorf("%s: %s names the argument %s, which is not among %v", name, rule.pattern, key, arguments)
				}
			}
			for key := range rule.roles {
				want(arguments, key)
			}
			v := rule.verify
			if v == nil {
				continue
			}
			look, ok := tools[v.Tool]
			if !ok {
				t.Errorf("%s: there is no tool %s to verify with", name, v.Tool)
			}
			for its, ours := range v.Args {
				want(look, its)
				want(arguments, ours)
			}
			for its := range v.Fixed {
				want(look, its)
			}
			if v.Part != nil {
				for _, key := range v.Part.Args {
					want(arguments, key)
				}
			}
		}
	}
}

func TestGitHubLabelsAgreeWithItsHints(t *testing.T) {
	s := parse(t, oneFS+"    preset: github").Servers[0]
	for tool, arguments := range realTools(t, "github") {
		labels := s.Tool(tool).Labels
		if reads := slices.Contains(arguments, "(read-only)"); reads == slices.Contains(labels, "egress") || reads != slices.Contains(labels, "private") {
			t.Errorf("%s: read-only is %v, and its labels are %v", tool, reads, labels)
		}
	}
	equal(t, s.Tool("transfer_repository").Labels, []string{"untrusted", "private", "egress"})
	equal(t, s.Sandbox.Mode, "off")
}

func TestGitHubVerifyIgnoresOnlyWhatMovesByItself(t *testing.T) {
	ignore := parse(t, oneFS+"    preset: github").Servers[0].Tool("merge_pull_request").Verify.Ignore[0]
	const seen = `{"mergeable_state":"unknown","head":{"sha":"a1"},"commits":1,"updated_at":"2026-12-01T10:00:00Z"}`
	for now, same := range map[string]bool{
		`{"mergeable_state":"clean","head":{"sha":"a1"},"commits":1,"comments":2,"updated_at":"2026-12-01T10:05:00Z"}`: true,
		strings.Replace(seen, "a1", "b2", 1): false,
	} {
		equal(t, ignore.ReplaceAllString(now, "") == ignore.ReplaceAllString(seen, ""), same)
	}
}
