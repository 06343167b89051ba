package proxy

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mantlet-mcp/mantlet/config"
	"github.com/mantlet-mcp/mantlet/internal/upstream/sandbox"
	"github.com/mantlet-mcp/mantlet/internal/uri"
)

func TestARefusedConnectionIsInTheMetrics(t *testing.T) {
	dir := t.TempDir()
	c, err := config.Parse(filepath.Join(dir, "mantlet.yaml"), []byte("version: 1"))
	if err != nil {
		t.Fatal(err)
	}
	p, err := New(t.Context(), Options{Config: c, Dir: dir, StateDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.openAudit(); err != nil {
		t.Fatal(err)
	}
	p.metrics.Store(p.newMetrics())
	p.recordBlocked("shop", "local", sandbox.Blocked{Rule: sandbox.RuleUnlisted, Address: uri.Address{Host: "other.example", Port: 443}})
	page := httptest.NewRecorder()
	p.metrics.Load().ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if want := `mantlet_refusals_total{rule="hosts.unlisted"} 1`; !strings.Contains(page.Body.String(), want) {
		t.Errorf("%s is missing from:\n%s", want, page.Body)
	}
}
