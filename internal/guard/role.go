package guard

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
)

// An Argument is one value in a call that has a role.
type Argument struct {
	At   Place
	Role config.Role
	// Declared is false when the role was guessed from the name.
	Declared bool
	// Value is never nil or a list, whose items are arguments of their own. If the role was guessed, it is a string.
	Value any
}

// A RoleSearch finds the arguments that one guard checks.
type RoleSearch struct {
	// Roles are the config's, by key.
	Roles map[string]config.Role
	// Firm, if not nil, are the managed file's. Roles can then add a check, and take none away.
	Firm map[string]config.Role
	// Wanted picks that guard's roles.
	Wanted func(config.Role) bool
	// Guess gives the role that a name tells of, or "". It may be nil.
	Guess func(name string) config.Role
	// Limit is how many arguments the guard takes. The search ends at one more.
	Limit int

	at    Place
	found []Argument
}

// Find returns the arguments in args, sorted by their place.
func (s RoleSearch) Find(args map[string]any) []Argument {
	s.walk(args, "", false)
	slices.SortFunc(s.found, func(a, b Argument) int { return a.At.compare(b.At) })
	return s.found
}

func (s *RoleSearch) walk(value any, role config.Role, declared bool) {
	if len(s.found) > s.Limit {
		return
	}
	switch value := value.(type) {
	case nil:
		return
	case []any:
		for i, item := range value {
			s.at = append(s.at, Step{Index: i})
			s.walk(item, role, declared)
			s.at = s.at[:len(s.at)-1]
		}
		return
	case map[string]any:
		if !declared || !s.Wanted(role) {
			s.walkMembers(value, declared)
			return
		}
	}
	if _, text := value.(string); s.Wanted(role) && (declared || text) {
		s.found = append(s.found, Argument{slices.Clone(s.at), role, declared, value})
	}
}

// walkMembers guesses at no name below an argument that has a declared role.
func (s *RoleSearch) walkMembers(object map[string]any, belowDeclared bool) {
	for name, member := range object {
		s.at = append(s.at, Member(name))
		switch role := s.roleOf(name); {
		case role != "":
			s.walk(member, role, true)
		case belowDeclared || s.Guess == nil:
			s.walk(member, config.Plain, belowDeclared)
		default:
			s.walk(member, s.Guess(name), false)
		}
		s.at = s.at[:len(s.at)-1]
	}
}

// roleOf returns the declared role of the member that the search is at, or "".
func (s *RoleSearch) roleOf(name string) config.Role {
	role := s.declaredRole(s.Roles)
	// Any other could hide a write, what a folder holds, where a link leads, a statement, or a host behind a path.
	// So could write_path hide a read that the managed file knows of.
	whole := role == config.URL || role == config.Command || role == config.SQLStatement ||
		role == config.WritePath && !s.Wanted(config.URL) && !s.Wanted(s.declaredRole(s.Firm))
	if s.Firm == nil || whole && s.Wanted(role) {
		return role
	}
	switch firm := s.declaredRole(s.Firm); {
	case s.Wanted(firm):
		return firm
	case role == "", s.Wanted(role) && (s.Guess == nil || !s.Wanted(s.Guess(name))):
		return role
	default:
		return firm
	}
}

// declaredRole returns the role for the place that the search is at. If only keys in another letter case
// fit, any role wins over plain. Of the rest the last in the alphabet wins, so that write_path wins over read_path.
func (s *RoleSearch) declaredRole(roles map[string]config.Role) (best config.Role) {
	for key, role := range roles {
		switch fit := s.at.match(key); {
		case fit == exact:
			return role
		case fit == otherCase && (best == "" || best == config.Plain || role != config.Plain && role > best):
			best = role
		}
	}
	return best
}

// Declaration is the config that would give a, an argument of e, a role.
func (a Argument) Declaration(e catalog.Entry, role config.Role) string {
	return fmt.Sprintf("`tools: {%s: {roles: {%s: %s}}}` under servers.%s", yamlKey(e.Name), yamlKey(a.At.Key()), role, e.Server.Name)
}

func yamlKey(key string) string {
	if strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return key
	}
	return fmt.Sprintf("%.200q", key)
}

// Words splits snake_case, kebab-case, camelCase and prose into lower-case words.
func Words(name string) []string {
	var spaced strings.Builder
	last := ' '
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		last = c
		if !unicode.IsLetter(c) {
			c = ' '
		}
		spaced.WriteRune(unicode.ToLower(c))
	}
	return strings.Fields(spaced.String())
}

// Named returns the strings in args that have a name which matches, whatever their role. It ends at one more than limit.
func Named(args map[string]any, limit int, matches func(name string) bool) []Argument {
	guess := func(name string) config.Role {
		if matches(name) {
			return config.Plain
		}
		return ""
	}
	return RoleSearch{Wanted: func(role config.Role) bool { return role == config.Plain }, Guess: guess, Limit: limit}.Find(args)
}
