package launcher

import (
	"slices"
	"strings"
	"testing"
)

func TestAnIdleRunStartsNothingOfTheServer(t *testing.T) {
	for line, want := range map[string][2]string{
		"npx -y pkg@1 --key k":                {"-y --package=pkg@1", "pkg@1"},
		"npx --registry http://r -y -- pkg":   {"--registry http://r -y --package=pkg", "pkg"},
		"npx --prefix here --odd pkg":         {"--prefix here --odd --package=pkg", "pkg"},
		"npx -p pkg -p other -y bin serve":    {"-p pkg -p other -y", "pkg"},
		"uvx --python 3.12 --with a pkg --x":  {"--python 3.12 --with a --from=pkg", "pkg"},
		"uvx --from=pkg==1 bin --from others": {"--from=pkg==1", "pkg==1"},
	} {
		words := strings.Fields(line)
		if got, spec := Idle(words[0], words[1:]); !slices.Equal(got, append(strings.Fields(want[0]), tools[words[0]].idle...)) || spec != want[1] {
			t.Errorf("%s: got %q for %q", line, got, spec)
		}
	}
	for _, command := range []string{"docker", "node"} {
		if got, _ := Idle(command, []string{"run", "image"}); got != nil {
			t.Errorf("%s: got %q", command, got)
		}
	}
}
