package secretfiles

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// neverOrdinary are the protected names that [Parse] cannot vouch for: key stores, password hashes, and Claude Code's history.
var neverOrdinary = strings.Fields(`.ssh .gnupg id_rsa id_dsa id_ecdsa* id_ed25519* *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
	.vault-token .claude.json* /etc/ssh /etc/*shadow /proc`)

// barePassword is a whole file that is one word, or a wallet's recovery phrase.
var barePassword = lazyregexp.New(`^\s*([^\s=#;{\[]\S*[^\s=]|([a-z]{3,8}\s+){11,23}[a-z]{3,8})\s*$`)

// settingsLines are lines that are blank, comments, sections, assignments or direnv's commands.
var settingsLines = lazyregexp.New(`^(?:[ \t]*(?:(?:[#;\[]|(?:export +|- )?[^\s=]+ *[=:]|(?:use|layout|dotenv\w*|source_\w+|PATH_add|watch_file)\b).*)?\r?(?:\n|$))*$`)

// JudgedByContent reports whether a file with these names would be [Ordinary] if it held no secret.
func JudgedByContent(s pathguard.Settings, names ...string) bool {
	byName := pathguard.NewRules(s)
	s.Builtin, s.Except, s.Protect = nil, nil, slices.Concat(s.Protect, neverOrdinary)
	always := pathguard.NewRules(s)
	return !slices.ContainsFunc(names, func(name string) bool {
		return always.Protected(name).Secret || byName.Protected(filepath.Dir(name)).Secret
	})
}

// CopyStaysClosed reports whether a copy of the secret file from, under the protected name to, is at no time [Ordinary].
func CopyStaysClosed(s pathguard.Settings, from, to string) bool {
	if !JudgedByContent(s, to) {
		return true
	}
	data := pathguard.ReadRegular(from, maxFileSize)
	return JudgedByContent(s, from) && !Ordinary(s, to) && reflect.DeepEqual(Parse(from, data), Parse(to, data))
}

// Ordinary reports whether the file at path, whose name s protects as a secret, holds none just now:
// a certificate, a .npmrc with no credential, a slide deck. In doubt it says no: for a weak password,
// binary data, text of no known form, a file that is missing or too large, one in a secret folder, and all that paths.protect names.
//
// The answer is about what was read, so the caller must notice a later change.
func Ordinary(s pathguard.Settings, path string) bool {
	if !JudgedByContent(s, path, project.Realpath(path)) {
		return false
	}
	data := pathguard.ReadRegular(path, maxFileSize)
	if data == nil {
		info, err := os.Stat(path)
		return err == nil && info.Mode().IsRegular() && info.Size() == 0
	}
	// Parse would miss one in an archive, or after a certificate that is cut short.
	if bytes.Contains(data, []byte("PRIVATE KEY-")) {
		return false
	}
	kind := http.DetectContentType(data)
	isKey := strings.EqualFold(filepath.Ext(path), ".key")
	// Keynote's documents are called .key too.
	if isKey && (kind == "application/zip" || kind == "application/pdf") {
		return true
	}
	// A raw key may have no NUL in it.
	isText := strings.HasPrefix(kind, "text/") && (utf8.Valid(data) || strings.Contains(kind, "utf-16"))
	data, hadCertificates := withoutCertificates(data)
	// Parse finds nothing in text that it does not understand. This much decoding shows the form of UTF-16 too.
	text := bytes.TrimLeft(bytes.ReplaceAll(data, []byte{0}, nil), "\ufeff\ufffd")
	isKnown := hadCertificates || settingsLines().Match(text) || json.Valid(text) || pemBlock().Match(text) || isKey && !barePassword().Match(text)
	content := Parse(path, data)
	return isText && isKnown && !content.Binary && !content.Weak && len(content.Values) == 0
}

// withoutCertificates leaves out the certificates, of which a bundle has too many to parse quickly,
// and the comments on them, whose serial numbers look like keys.
func withoutCertificates(data []byte) (rest []byte, found bool) {
	const begin, end = "-----BEGIN CERTIFICATE-----", "-----END CERTIFICATE-----"
	for i, part := range bytes.Split(data, []byte(begin)) {
		body, after, closed := bytes.Cut(part, []byte(end))
		if _, err := base64.StdEncoding.AppendDecode(nil, body); i > 0 && closed && err == nil {
			part, found = after, true
		} else if i > 0 {
			rest = append(rest, begin...)
		}
		for line := range bytes.Lines(part) {
			if !certificateNote().Match(line) {
				rest = append(rest, line...)
			}
		}
	}
	if !found {
		return data, false
	}
	return rest, true
}

var certificateNote = lazyregexp.New(`^# (Issuer|Subject|Label|Serial|\w+ Fingerprint): `)
