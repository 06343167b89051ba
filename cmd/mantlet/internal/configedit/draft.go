package configedit

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/sanitize"
)

// A Draft is a change to the config file that a person is to see before it is made.
type Draft struct {
	File string
	// Saved is what the file holds, and Text what it is to hold.
	Saved, Text []byte
	// Config is what Text says.
	Config *config.Config
}

// Read returns a draft that changes nothing yet.
func Read(file string) (Draft, error) {
	d := Draft{File: file}
	text, err := os.ReadFile(file)
	if d.Saved = text; err == nil {
		err = d.Take(text)
	}
	return d, err
}

// Take goes on with an edited text.
func (d *Draft) Take(text []byte) error {
	c, err := config.ReadOverrides().Parse(d.File, text)
	if err == nil {
		d.Text, d.Config = text, c
	}
	return err
}

// Diff is empty if nothing changes. The servers' secrets are masked in it.
func (d *Draft) Diff() string {
	plain := func(data []byte) []byte {
		text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	_, text, _ := strings.Cut(string(diff.Diff(d.File, plain(d.Saved), d.File, plain(d.Text))), "\n")
	secrets := d.Config.EndpointSecrets(os.LookupEnv)
	for _, s := range d.Config.AllServers() {
		secrets = append(secrets, s.Secrets(os.LookupEnv)...)
	}
	return sanitize.NewDetector(secrets, sanitize.Rules{}).Text(text)
}

// Save makes the change, unless the file has been edited since. spool is as for [Save].
func (d *Draft) Save(spool string) error {
	if err := Save(d.File, spool, d.Saved, d.Text, false); err != nil {
		return fmt.Errorf("cannot save %s: %w\nhint: nothing was changed; see that you may write to it, and try again from the start", d.File, err)
	}
	return nil
}
