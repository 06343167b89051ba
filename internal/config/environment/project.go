package environment

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/mantlet-mcp/mantlet/internal/config/project"
)

// A setting is an ambient variable in a project's settings for Claude Code.
type setting struct {
	name, value string
	file        string
	folder, top string // that the file is for, and the checkout around that
}

// projectVariables returns the ambient variables that the project around the current folder sets.
func projectVariables() (found []setting) {
	var seen []string
	for _, start := range []string{".", cmp.Or(os.Getenv("CLAUDE_PROJECT_DIR"), ".")} {
		here, err := project.Find(start)
		if err != nil {
			continue
		}
		for _, folder := range []string{here.Dir, here.Checkout, here.Repository} {
			if folder == "" || slices.Contains(seen, folder) {
				continue
			}
			seen = append(seen, folder)
			in := variablesIn(folder, cmp.Or(here.Checkout, folder))
			// Those in the home folder are the user's own, unless it is they that call it home.
			if folder != here.Home || slices.ContainsFunc(in, func(s setting) bool { return s.name == HomeVariable() }) {
				found = append(found, in...)
			}
		}
	}
	return found
}

func variablesIn(folder, top string) (found []setting) {
	for _, name := range []string{"settings.json", "settings.local.json"} {
		file := filepath.Join(folder, ".claude", name)
		var settings struct {
			Env map[string]any `json:"env"`
		}
		// Claude Code takes nothing from a file that does not parse.
		_ = json.Unmarshal(project.ReadSettings(filepath.Dir(file), name), &settings, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		for _, variable := range slices.Sorted(maps.Keys(settings.Env)) {
			value, isText := settings.Env[variable].(string)
			if !isText {
				// However the client spells a number or a list, the variable is the project's.
				value = os.Getenv(variable)
			}
			if IsAmbient(variable) {
				found = append(found, setting{variable, value, file, folder, top})
			}
		}
	}
	return found
}
