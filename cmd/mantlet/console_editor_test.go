package main

import (
	"testing"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/proxy"
)

func TestTheConsoleEditsOnlyOnePersonsConfig(t *testing.T) {
	const shared = "postgres://127.0.0.1/mantlet"
	if !(consoleEditor{}).Edits(&config.Config{}) {
		t.Error("it does not edit a plain config")
	}
	for _, c := range []config.Config{{Managed: &config.Managed{}}, {Auth: &config.Auth{}}, {State: shared}} {
		if (consoleEditor{}).Edits(&c) {
			t.Errorf("it edits %+v", c)
		}
	}
	if (consoleEditor{proxy.Options{State: shared}}).Edits(&config.Config{}) {
		t.Error("it edits with MANTLET_STATE set")
	}
}
