package clients

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/mantlet-mcp/mantlet/internal/config/environment"
	"github.com/mantlet-mcp/mantlet/internal/hook"
)

// A Severity says how bad a finding is, in the words of `mantlet doctor`.
type Severity string

// The severities.
const (
	OK      Severity = "ok"
	Warning Severity = "warning" // Mantlet works, but with less than it could
	Problem Severity = "problem" // calls fail, or a guard does not hold
)

// A Finding is one thing about a client's entry for Mantlet, or its hook. A last line of Text may be a hint.
type Finding struct {
	Client   string
	Severity Severity
	Text     string
}

// builtinTools are the tools with which each client touches files or the web. The last stands for those of later versions.
var builtinTools = map[Client][]string{
	Claude: {"Bash", "Edit", "Glob", "Grep", "Monitor", "NotebookEdit", "Read", "WebFetch", "WebSearch", "Write", "other tools"},
	Codex:  {"Bash", "apply_patch", "view_image", "other tools"},
}

// CheckEntries finds the entries for Mantlet that depend on variables for its settings or its folders.
func CheckEntries(m Machine) (found []Finding) {
	r := newReader(m)
	claude, _ := r.claudeServers()
	codex, _ := r.codexServers()
	for _, s := range append(claude, codex...) {
		if !s.guarded || s.off || s.URL != "" {
			continue
		}
		add := func(severity Severity, text string) {
			found = append(found, Finding{s.file.client.title(), severity, text})
		}
		if names := s.ignoredVariables(); names != nil {
			add(Problem, fmt.Sprintf("its server %q in %s sets %s, which `mantlet run` ignores\nhint: run `mantlet init`, or add --trust-env=%s after run",
				s.name, s.file.path, strings.Join(names, ", "), strings.Join(names, ",")))
		} else if !slices.Contains(s.Args, "--") && !namesPlaces(strings.Join(s.Args, " ")) {
			add(Warning, fmt.Sprintf("its server %q in %s does not name the config and the state folder\nhint: run `mantlet init`", s.name, s.file.path))
		}
	}
	return found
}

// CheckHooks finds out whether each client, started in m.Dir, runs the hook, and whether the hook then refuses.
func CheckHooks(ctx context.Context, m Machine) (found []Finding) {
	r := newReader(m)
	l, _ := r.codexLayers()
	claude := hookFiles{managed: r.managedSettings(), user: r.existing([]string{r.claudeSettings()}), project: r.projectSettings(r.project())}
	found = r.checkHooks(ctx, Claude, claude)
	for _, f := range claude.project {
		if names := slices.DeleteFunc(f.names("env"), func(name string) bool { return !environment.StopsHooks(name) }); len(names) > 0 && found != nil {
			found = append(found, Finding{Claude.title(), Warning, fmt.Sprintf("%s sets %s, which can keep it from running\nhint: remove that setting", f.path, strings.Join(names, ", "))})
		}
	}
	inCodex := r.checkHooks(ctx, Codex, r.codexHookFiles(l))
	for _, profile := range l.profiles {
		if why := featureOff([]*file{profile}); why != "" && inCodex != nil {
			inCodex = append(inCodex, Finding{Codex.title(), Warning, why + ", so it does not run with that profile\nhint: remove that setting"})
		}
	}
	return append(found, inCodex...)
}

// hookFiles are the files in which a client looks for hooks, by who writes them.
type hookFiles struct{ managed, user, project []*file }

func (r *reader) codexHookFiles(l codexLayers) hookFiles {
	codex := hookFiles{managed: r.codexAdminHooks(l)}
	if l.user != nil {
		codex.user = present(l.user, r.try(Codex, r.codexFile("hooks.json")))
	}
	for _, f := range l.projects {
		codex.project = append(codex.project, present(f, r.try(Codex, filepath.Join(filepath.Dir(f.path), "hooks.json")))...)
	}
	return codex
}

func (r *reader) checkHooks(ctx context.Context, client Client, files hookFiles) (found []Finding) {
	add := func(severity Severity, format string, args ...any) {
		found = append(found, Finding{client.title(), severity, fmt.Sprintf(format, args...)})
	}
	var working []installedHook
	var failures []string
	for _, f := range slices.Concat(files.managed, files.user, files.project) {
		for _, h := range hooksIn(f) {
			why := r.skips(h, slices.Contains(files.managed, f))
			// A project's command line is whatever the repository wants run.
			if why == "" && slices.Contains(files.project, f) {
				add(Warning, "the hook in %s comes with the project, and was not tried\nhint: install your own with `mantlet init --hooks`", f.path)
				continue
			}
			if why == "" {
				why = r.tryHook(ctx, h)
			}
			if why != "" {
				failures = append(failures, fmt.Sprintf("the hook in %s does not guard it: %s", f.path, why))
				continue
			}
			working = append(working, h)
			if !namesPlaces(h.line()) {
				add(Warning, "the hook in %s does not name the config and the state folder\nhint: run `mantlet init`", f.path)
			}
		}
	}
	missed := slices.DeleteFunc(slices.Clone(builtinTools[client]), func(tool string) bool {
		return slices.ContainsFunc(working, func(h installedHook) bool { return h.selects(tool) })
	})
	severity := Problem
	switch {
	case len(missed) == 0:
		severity = Warning
		add(OK, "it runs the hook in %s, which refused a trial call", working[0].file.path)
	case working != nil:
		add(Problem, "the hook's matcher in %s misses %s\nhint: run `mantlet init --hooks`, or make it %s", working[0].file.path, strings.Join(missed, ", "), hook.Matcher)
	}
	for _, failure := range failures {
		add(severity, "%s", failure)
	}
	for _, event := range hookEvents[client][1:] {
		if why := r.lacksEvent(files, event); why != "" && working != nil {
			what := map[string]string{hook.After: "its tools", hook.SessionStart: "a command that fails"}[event]
			add(Problem, "secrets in the output of %s are not masked, as the %s hook does not run: %s", what, event, why)
		}
	}
	return found
}

const reinstallHint = "\nhint: run `mantlet init --hooks`; if you wrote the hook yourself, remove it first"

// lacksEvent says why no hook of the user's or an administrator's runs at each such event.
func (r *reader) lacksEvent(files hookFiles, event string) string {
	why := "none is installed\nhint: run `mantlet init --hooks`"
	for _, f := range slices.Concat(files.managed, files.user) {
		wanted := builtinTools[f.client]
		if event == hook.SessionStart {
			wanted = []string{"startup", "resume", "clear"}
		}
		for _, h := range hooksAt(f, event) {
			switch i := slices.IndexFunc(wanted, func(name string) bool { return !h.selects(name) }); {
			case i >= 0:
				why = "its matcher misses " + wanted[i] + reinstallHint
			// Only that line has been tried.
			case !slices.ContainsFunc(hooksIn(f), func(tried installedHook) bool { return tried.line() == h.line() }):
				why = "its command is not that of the " + hook.Before + " hook" + reinstallHint
			default:
				why = r.skips(h, slices.Contains(files.managed, f))
			}
			if why == "" {
				return ""
			}
		}
	}
	return why
}

// skips says why the client does not run h, or does not wait for its answer.
func (r *reader) skips(h installedHook, managed bool) string {
	const rewrite = "\nhint: remove it, and run `mantlet init --hooks`"
	if why := r.hooksOff(h.file.client, managed); why != "" {
		return why + "\nhint: remove that setting, or have the administrator install the hook among the managed ones"
	}
	switch {
	case h.Async:
		return "it is async, so the call does not wait for it" + rewrite
	case h.If != "":
		return "its \"if\" leaves calls out" + rewrite
	case h.Timeout > 0 && h.Timeout <= hook.Patience.Seconds():
		return "its timeout lets a call through before the hook gives up" + rewrite
	case h.file.client == Codex && !managed:
		return h.codexDistrust(r.try(Codex, r.codexFile("config.toml")))
	}
	return ""
}

// trialCommand is a person's to run, so the hook refuses it under any config, and names it in the reason.
const trialCommand = "mantlet reject"

// tryHook runs the command line as the client would, about a call that is never made. It says what went wrong.
func (r *reader) tryHook(ctx context.Context, h installedHook) string {
	shell := []string{"sh", "-c"}
	if h.file.client == Codex {
		shell = r.codexShell()
	}
	payload, _ := json.Marshal(map[string]any{
		"hook_event_name": hook.Before, "cwd": r.Dir, "tool_name": "Bash", hook.TrialKey: true,
		"tool_input": map[string]string{"command": trialCommand + " trial-by-doctor"},
	})
	ctx, cancel := context.WithTimeout(ctx, hook.ClientTimeout*time.Second)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, shell[0], append(shell[1:], h.line())...)
	cmd.Dir, cmd.Stdin, cmd.Stderr, cmd.WaitDelay = r.Dir, bytes.NewReader(payload), &stderr, time.Second
	err := cmd.Run()
	said, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
	switch status := cmd.ProcessState.ExitCode(); {
	case cmd.ProcessState == nil:
		return "its shell does not start: " + err.Error()
	case status != 2 || said == "":
		return strings.TrimSpace(fmt.Sprintf("a trial call that it must refuse would go through, after status %d. %.300s", status, said)) + reinstallHint
	case !strings.Contains(stderr.String(), trialCommand):
		return fmt.Sprintf("it fails, and so stops every call: %.300s", said) + reinstallHint
	}
	return ""
}
