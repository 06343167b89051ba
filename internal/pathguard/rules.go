// Package pathguard gathers facts about paths: where one really leads, whether
// that place is protected or outside the workspace, and whether it stayed the
// same while a server used it. It decides nothing.
//
// A file that is swapped after it was checked is noticed only once the call is over.
// That is in time to withhold a read's result, but not to undo a write.
package pathguard

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// The classes that do not come from [Settings.Builtin].
const (
	ClassOwn    = "mantlet"
	ClassConfig = "paths.protect"
)

// A Class is a named group of protected patterns.
type Class struct {
	Name string `json:"name"`
	// Secret says that reading is denied, and not only writing.
	Secret   bool     `json:"secret"`
	Patterns []string `json:"patterns"`
	// Except holds names that Patterns do not stand for.
	Except []string `json:"except"`
}

// ReadClasses reads the protected files that come with the built-in rules.
func ReadClasses(builtin fs.FS) ([]Class, error) {
	data, err := fs.ReadFile(builtin, "builtin/protected.json")
	if err != nil {
		return nil, err
	}
	var file struct {
		Version int     `json:"version"`
		Classes []Class `json:"classes"`
	}
	if err := json.Unmarshal(data, &file); err != nil {
		return nil, err
	}
	if file.Version != 1 {
		return nil, fmt.Errorf("protected paths have the unknown version %d", file.Version)
	}
	return file.Classes, nil
}

// Settings are what [Rules] are made from. All but the patterns are absolute paths.
type Settings struct {
	Home      string
	Workspace []string
	// Protect and Except are patterns. One with no slash is a name at any depth;
	// others start at /, at ~/, at any depth with **/, or else at each workspace folder.
	Protect, Except []string
	// Firm are those of Protect that Except cannot open.
	Firm []string `json:",omitempty"`
	// Read and Write are open although outside the workspace. Write includes
	// reading. They may hold wildcards.
	Read, Write []string
	// Own is Mantlet's config, policy and state, which Except cannot open.
	Own     []string
	Builtin []Class
	// Style is how paths are written. The default is this machine's way.
	Style Style
}

// A Style is a way to write paths.
type Style string

// The styles.
const (
	POSIX   Style = "posix"
	Windows Style = "windows"
)

func (s Style) windows() bool { return s == Windows || s == "" && runtime.GOOS == "windows" }

// A Protection says why a path is protected. The zero value says that it is not.
type Protection struct {
	Class   string `json:"class"`
	Pattern string `json:"pattern,omitempty"`
	// Secret says that reading is denied, and not only writing.
	Secret bool `json:"secret,omitempty"`
}

// Rules classify absolute, clean paths by their text alone. They are safe for concurrent use.
type Rules struct {
	settings                   Settings
	own, protect, except, firm patterns
	workspace, read, write     []*pattern
	aliases                    aliasIndex
	// byContent returns the rules for a file that holds no secret, whatever its name.
	byContent func() *Rules
}

// NewRules compiles s.
func NewRules(s Settings) *Rules {
	r := &Rules{settings: s}
	r.byContent = sync.OnceValue(func() *Rules {
		rest := s
		rest.Builtin = slices.DeleteFunc(slices.Clone(s.Builtin), func(class Class) bool { return class.Secret })
		return NewRules(rest)
	})
	for _, path := range s.Own {
		r.own.add(&pattern{base: r.fold(path), protection: Protection{ClassOwn, path, true}})
	}
	for _, class := range append(slices.Clone(s.Builtin), Class{Name: ClassConfig, Secret: true, Patterns: s.Protect}) {
		for _, text := range class.Patterns {
			r.compile(&r.protect, text, class)
		}
	}
	for _, text := range s.Firm {
		r.compile(&r.firm, text, Class{Name: ClassConfig, Secret: true})
	}
	for _, text := range s.Except {
		r.compile(&r.except, text, Class{Name: "paths.except", Secret: true})
	}
	for _, folder := range s.Workspace {
		r.workspace = append(r.workspace, &pattern{base: r.plain(folder)})
	}
	r.read, r.write = r.places(s.Read), r.places(s.Write)
	return r
}

// Protected returns the strictest protection of abs or of a folder above it,
// whatever its letter case and Unicode form.
func (r *Rules) Protected(abs string) Protection {
	path := r.fold(abs)
	if p := r.own.match(path); p.Secret {
		return p
	}
	if p := r.firm.match(path); p.Secret {
		return p
	}
	p := r.protect.match(path)
	if p.Class != "" && r.except.match(path).Class != "" {
		return Protection{}
	}
	return p
}

// Sieve returns a quick test for a walk: no member of folder is protected unless its name passes.
func (r *Rules) Sieve(folder string) func(name string) bool {
	folded := r.fold(folder)
	if r.settings.Style.windows() || r.own.reaches(folded) || r.firm.reaches(folded) || r.protect.reaches(folded) {
		return func(string) bool { return true }
	}
	return func(name string) bool {
		name = foldName(name)
		return r.protect.begins(name) || r.firm.begins(name)
	}
}

// Firm reports whether one of [Settings.Firm] protects abs.
func (r *Rules) Firm(abs string) bool { return r.firm.match(r.fold(abs)).Secret }

// mayBeShared reports whether [Settings.Except] lets path have other names. Any of those could be firmly protected.
func (r *Rules) mayBeShared(path string) bool {
	return r.settings.Firm == nil && r.except.match(r.fold(path)).Class != ""
}

// Inside reports whether abs is a workspace folder or below one.
func (r *Rules) Inside(abs string) bool { return r.within(r.workspace, abs) }

// A Zone says how far the config opens a place.
type Zone string

// The zones, from the most open.
const (
	ZoneWorkspace Zone = "workspace"
	ZoneWrite     Zone = "write"
	ZoneRead      Zone = "read"
	ZoneOutside   Zone = "outside"
)

// Zone returns the most open zone that holds abs.
func (r *Rules) Zone(abs string) Zone {
	switch {
	case r.Inside(abs):
		return ZoneWorkspace
	case r.within(r.write, abs):
		return ZoneWrite
	case r.within(r.read, abs):
		return ZoneRead
	}
	return ZoneOutside
}

func (r *Rules) within(places []*pattern, abs string) bool {
	path := r.plain(abs)
	return abs != "" && slices.ContainsFunc(places, func(p *pattern) bool {
		rest, ok := cutFolder(p.base, path)
		return ok && p.match(rest) == whole
	})
}

func (r *Rules) places(paths []string) []*pattern {
	places := make([]*pattern, len(paths))
	for i, path := range paths {
		names := strings.Split(r.plain(path), "/")
		places[i] = &pattern{base: names[0]}
		for _, name := range names[1:] {
			places[i].names = append(places[i].names, newGlob(name))
		}
	}
	return places
}

// plain is the form in which paths are compared to allow access. Unlike fold, it never
// makes the paths of two different files equal, which would allow the wrong one.
func (r *Rules) plain(path string) string {
	if r.settings.Style.windows() {
		path = strings.Map(func(c rune) rune {
			switch {
			case c == '\\':
				return '/'
			case 'A' <= c && c <= 'Z':
				return c + 'a' - 'A'
			}
			return c
		}, path)
	}
	return strings.TrimSuffix(path, "/")
}

// cutFolder returns what follows folder in path, both in the folded form that patterns match. Neither ends in a slash, so the root is "".
func cutFolder(folder, path string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(path, folder)
	if !ok || rest == "" {
		return "", ok
	}
	return rest[1:], rest[0] == '/'
}
