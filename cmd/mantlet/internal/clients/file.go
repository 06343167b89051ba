package clients

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A document is the text of a JSON or TOML file. A path is the keys that lead to a value.
type document interface {
	// get returns the value as standard JSON, or nil.
	get(path ...string) jsontext.Value
	// names returns the keys of an object, in file order.
	names(path ...string) []string
	// take removes a value, and returns the text with which put brings it back.
	take(path ...string) (string, error)
	put(text string, path ...string) error
	// spell returns the text with which put writes value.
	spell(value any, path ...string) (string, error)
	bytes() []byte
}

// A file is a client's file, with the changes that have been made to it in memory.
type file struct {
	document
	path    string
	client  Client
	before  []byte // nil if there was no such file
	changes []change
}

const (
	byteOrderMark = "\ufeff"
	largestFile   = 256 << 20
)

// readBytes returns nil if there is no such file.
func readBytes(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case err == nil && !info.Mode().IsRegular():
		err = errors.New("it is not a plain file")
	case err == nil && info.Size() > largestFile:
		err = errors.New("it is larger than 256 MiB")
	case err == nil:
		var data []byte
		data, err = os.ReadFile(path)
		if err == nil {
			return data, nil
		}
	}
	return nil, fmt.Errorf("cannot read %s: %w\nhint: check the file and its permissions", path, err)
}

// load reads a file that does not exist as an empty one.
func load(client Client, path string) (*file, error) {
	data, err := readBytes(path)
	if err != nil {
		return nil, err
	}
	return parse(client, path, data)
}

func parse(client Client, path string, data []byte) (_ *file, err error) {
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s:1: the file is UTF-16\nhint: save it as UTF-8", path)
	}
	f := &file{path: path, client: client, before: data}
	switch text := bytes.TrimPrefix(data, []byte(byteOrderMark)); {
	case client == Codex && filepath.Ext(path) == ".toml":
		f.document, err = parseTOML(text)
	case client == Claude && filepath.Ext(path) == ".md":
		empty, _ := parseJSON([]byte("{}"))
		f.document = &markdown{empty, string(text)}
	case client == Other:
		f.document, err = parseJSON(text)
	default:
		f.document, err = parseStrictJSON(text, client)
	}
	if err != nil {
		return nil, fmt.Errorf("%s:%w\nhint: fix that line; the file is as it was", path, err)
	}
	return f, nil
}

func (f *file) after() []byte {
	if bytes.HasPrefix(f.before, []byte(byteOrderMark)) {
		return append([]byte(byteOrderMark), f.bytes()...)
	}
	return f.bytes()
}

func newlineOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// lenient lets through what JavaScript does: Claude Code stores text that it cut within a character.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// read returns the value at path, or the zero value if it is absent or no T.
func read[T any](d document, path ...string) T {
	var value, zero T
	if json.Unmarshal(d.get(path...), &value, lenient) != nil {
		return zero
	}
	return value
}

// texts returns the strings in the list at path. An item of another kind hides none of them.
func texts(d document, path ...string) (all []string) {
	for _, item := range read[[]any](d, path...) {
		if text, ok := item.(string); ok {
			all = append(all, text)
		}
	}
	return all
}
