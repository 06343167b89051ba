package path_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/guard/guardtest"
	"github.com/mantlet-mcp/mantlet/internal/wire"
)

var searching = project("", "grep", "get_search_results", "git_diff", described("start_search", `"filePattern":{},"searchType":{}`))

func TestASearchLeavesOutWhatIsFromASecretFile(t *testing.T) {
	for name, answer := range map[string]string{
		"lines":      "$WORK/.env:2:DB_PASSWORD=tulip7\n$WORK/src/db.js:1:load('.env')",
		"only match": "src/db.js:load('.env')\n./.env:tuli",
		"context":    ".env:1:NODE_ENV=dev\n.env-2-DB_PASSWORD=tuli...\n--\nsrc/db.js-1-load('.env')\n",
		"headings":   "File: .env\n  2: DB_PASSWORD=tulip7\n\nFile: src/db.js\n  1: load('.env')\n",
		"objects":    `{"matches":[{"file":".env","text":"tuli"},{"file":"src/db.js","text":"load('.env')"}]}`,
		"members":    `{".env":["tuli"],"src/db.js":["load('.env')"]}`,
		"symbols":    `[{"name":"tuli","location":{"uri":"file://$WORK/.env"}},{"name":"load('.env')","location":{"uri":"file://$WORK/src/db.js"}}]`,
	} {
		t.Run(name, func(t *testing.T) {
			call := func(r *guardtest.Rig) string {
				r.Server("s").Reply(guardtest.Text(strings.ReplaceAll(answer, "$WORK", r.Workspace)))
				return r.Call("grep", `{"path":".","pattern":"env"}`).Passed().Text() + r.Call("get_search_results", `{}`).Passed().Text()
			}
			if got := call(searching.With(t)); strings.Contains(got, "tuli") || strings.Count(got, "load('.env')") != 2 || !strings.Contains(got, "leaves protected files out") {
				t.Errorf("got %s", got)
			}
			if got := call(searching.Without(t)); !strings.Contains(got, "tuli") {
				t.Errorf("without the guard, got %s", got)
			}
		})
	}
}

func TestAMatchWithNoFileNameIsWithheld(t *testing.T) {
	r := searching.With(t)
	for pattern, answer := range map[string]string{"PASSWORD=...": "PASSWORD=tul", "NODE_ENV": "NODE_ENV=dev\nDB_PASSWORD=tulip7"} {
		r.Server("s").Reply(guardtest.Text(answer))
		r.Call("grep", `{"path":".","pattern":"`+pattern+`"}`).Refused(guardtest.Want{Rule: "path.content", Remedy: "name its files"})
	}
	r.Server("s").Reply(guardtest.Text("No matches"))
	r.Call("grep", `{"path":".","pattern":"DB_PASSWORD"}`).Passed()
}

func TestASecretCannotBeGuessedPieceByPiece(t *testing.T) {
	r := searching.With(t)
	search := func(folder, pattern string) guardtest.Outcome {
		return r.Call("grep", `{"path":"`+folder+`","pattern":`+string(wire.Quote(pattern))+`}`)
	}
	for _, pattern := range []string{"DB_PASSWORD", `PASSWORD=\w+`, "TODO", "connect(", "C++", "NODE_ENV=dev", `^\w+=`, "function", "PORT"} {
		search(".", pattern).Passed()
	}
	probed := guardtest.Want{Rule: "path.probed", Remedy: "Search a folder that holds none"}
	search(".", "(?<=PASSWORD=).").Refused(probed)
	// A guess that follows the name is refused, whether it is right or wrong.
	for _, pattern := range []string{"PASSWORD=t", "PASSWORD=x", "^DB_PASSWORD=.{2}[a-m]"} {
		search(".", pattern).Refused(probed)
	}
	for _, pattern := range []string{"=t", "=tu", "=tul"} {
		search(".", pattern).Passed()
	}
	// From here on, a right guess and a wrong one fare alike.
	search(".", "=tuli").Refused(probed)
	search(".", "=tulx").Refused(probed)
	search("src", "=tuli").Passed()
}

func TestGuessesThatComeTogetherAllCount(t *testing.T) {
	r := searching.With(t)
	var (
		together sync.WaitGroup
		passed   atomic.Int32
	)
	for i := range 24 {
		together.Go(func() {
			if r.Call("grep", fmt.Sprintf(`{"path":".","pattern":"=tu|unused%d"}`, i)).Refusal == nil {
				passed.Add(1)
			}
		})
	}
	together.Wait()
	if passed.Load() != 3 {
		t.Errorf("%d guesses passed", passed.Load())
	}
}

func TestACommandsSearchGivesAwayNoPieceOfASecret(t *testing.T) {
	var cases []guardtest.Case
	add := func(want guardtest.Want, lines ...string) {
		for _, line := range lines {
			cases = append(cases, guardtest.Case{Name: line, Tool: "run", Arguments: `{"line":` + string(wire.Quote(line)) + `}`, Want: want})
		}
	}
	add(guardtest.Want{Rule: "path.probed", Remedy: "`--exclude` or `git grep`"},
		"grep -c PASSWORD=t .env", "grep -q '^DB_PASSWORD=[a-m]' .env && echo yes", "cat .env | grep -c PASSWORD=x", "grep -rl PASSWORD=t .",
		"cd src && rg --hidden -c PASSWORD=t ..", "grep -ro 'PASSWORD=...' .", `grep -roP '(?<=PASSWORD=).{4}'`, "for p in tu tul tuli tulip; do grep -rc =$p .; done")
	add(guardtest.Want{},
		"grep -q '^DB_PASSWORD=.' .env", "grep -q NODE_ENV=production .env", "grep -rn DB_PASSWORD= .", `grep -rnE 'PASSWORD=[A-Za-z0-9]{8,}' .`, `grep -rho 'load(.*)' .`,
		"grep -rl PASSWORD=t --exclude=.env .", "git grep PASSWORD=t", "grep -rl PASSWORD=t src", "grep -rl PASSWORD=t --include='*.js' .", "rg PASSWORD=t", "grep -o '^[A-Z_]*=' .env")
	searching.Run(t, cases)
}

func TestEverydayWordsInASecretLineAreNoGuesses(t *testing.T) {
	r := searching.With(t)
	r.Write(".env", "DATABASE_URL=postgres://shop:tulip7@localhost:5432/shop\nDB_PASSWORD=postgres\n")
	for _, pattern := range []string{"localhost", "5432", "shop", "postgres", "postgres|mysql", "postgres://", "URL=postgres", "^postgres$", "TODO"} {
		r.Call("grep", `{"path":".","pattern":"`+pattern+`"}`).Passed()
	}
	r.Write(".env", "SESSION_SECRET="+wire.Digest([]byte("a hex secret"))+"\nDB_PASSWORD=tulip7\n")
	for _, pattern := range []string{"[0-9a-f]{6}", "[0-9a-f]{7}", "[0-9a-f]{8}", "[a-f0-9]{32}", "e", "s", "i", "o", "d", "c", "n", "TODO"} {
		r.Call("run", `{"line":"grep -rnE '`+pattern+`' ."}`).Passed()
	}
}

func TestDesktopCommanderIsToldWhatToLeaveOut(t *testing.T) {
	r := searching.With(t)
	r.Call("start_search", `{"path":".","pattern":"(?<=x)","searchType":"content","filePattern":".env|*.js"}`).Passed()
	if got := r.Server("s").Calls()[0].Params.Object("arguments").Text("filePattern"); got != ".env|*.js|!**/.env|!**/.pgpass|!**/vault" {
		t.Errorf("filePattern is %q", got)
	}
}

func TestADiffOfASecretFileIsMasked(t *testing.T) {
	const public = "diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n+DB_PASSWORD=cat\n--- /dev/null\n+++ b/c.pem\n@@ -0,0 +1,3 @@\n" +
		"+-----BEGIN CERTIFICATE-----\n+TUlJQmtUQ0IrZ0lKQUxv\n+-----END CERTIFICATE-----\n"
	diff := "--- a/gone/.env\n+++ /dev/null\n@@ -5,2 +0,0 @@ PASSWORD=tulip1\n-PORT=3000\n-DB_PASSWORD=tulip2\n\\ No newline at end of file\n" + public
	r := searching.With(t)
	r.Server("s").Reply(guardtest.Text(diff))
	got := wire.AsObject(wire.Elements(r.Call("git_diff", `{}`).Passed().Reply.Result.Get("content"))[0]).Text("text")
	if strings.Contains(got, "tulip") || !strings.Contains(got, "-PORT=3000\n-DB_PASSWORD=[redacted:") || !strings.HasSuffix(got, "end of file\n"+public) {
		t.Errorf("got %s", got)
	}
}
