package path

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/lazyregexp"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
	"github.com/mantlet-mcp/mantlet/internal/wire"
	"github.com/mantlet-mcp/mantlet/policy"
)

// What a schema tells, where a name alone would mislead.
var (
	describedOutput    = lazyregexp.New(`(?i)\b(save|write)\b|\b(be|is|are) (saved|written|stored)\b`)
	describedInput     = lazyregexp.New(`(?i)\bto (be )?(upload|attach|read|analy[sz]e|import)(e?d)?\b`)
	describedLocal     = lazyregexp.New(`(?i)\b(local|disk|file ?system|absolute path)\b`)
	describedFile      = lazyregexp.New(`(?i)\b(files?|director(y|ies)|folders?)\b`)
	describedPath      = lazyregexp.New(`(?i)^((the|an?|absolute|relative|local|full|or) )*(file ?|directory |folder )?paths? (to|of)\b.*\b(files?|directory|folder)\b`)
	describedRoute     = lazyregexp.New(`(?i)\b(api|url|uri|endpoint|route|cookie|request|http|json|xpath|pointer|key|field|property|node|secret|page)\b`)
	notAFile           = lazyregexp.New(`(?i)json|^xpath|jq|jmes|url|uri|api|route|key|name|remote|clude|ignore|env`)
	describedElsewhere = lazyregexp.New(`(?i)\b(remote|bucket|dropbox|onedrive|google drive|s3)\b`)

	routeWords  = []string{"api", "request", "http", "endpoint", "route", "cookie", "cookies", "graphql"}
	uploadVerbs = []string{"upload", "attach"}
	symbolWords = []string{"symbol", "symbols", "references", "definition"}
	// wholeVerbs hand out all that a folder holds, also in a git server.
	wholeVerbs = []string{"archive", "bundle", "clone", "export", "zip"}
	// convertWords say that the text in a call is not what the file will hold.
	convertWords = []string{"pdf", "image", "convert", "render", "export", "encode", "download"}

	cookieMembers = []string{"httpOnly", "sameSite", "domain"}
)

func firstSentence(schema wire.Object) string {
	sentence, _, _ := strings.Cut(schema.Text("description"), ". ")
	return sentence
}

// isElsewhere reports whether a, whose name tells of a path, is by all else no file of this machine.
func (t tool) isElsewhere(a guard.Argument) bool {
	if a.Declared {
		return false
	}
	var siblings wire.Object
	schema, above := t.Definition.Object("inputSchema"), ""
	for _, step := range a.At {
		if step.Index >= 0 {
			schema = schema.Object("items")
			continue
		}
		siblings, above = schema.Object("properties"), above+" "+step.Name
		schema = siblings.Object(step.Name)
	}
	description, name := firstSentence(siblings.Object(a.At.Name())), strings.ToLower(a.At.Name())
	switch {
	case describedLocal().MatchString(description), describedInput().MatchString(description) && t.says(uploadVerbs):
		return false
	case describedElsewhere().MatchString(description) && !describedOutput().MatchString(description) && !t.says(uploadVerbs),
		t.says(uploadVerbs) && a.Role == config.WritePath && !t.describesOutput(a.At.Name()):
		return true
	case name != "path" && name != "paths", describedOutput().MatchString(description), t.says(uploadVerbs, convertWords):
		return false
	case siblings.Has("owner") && siblings.Has("repo"):
		return true
	case describedFile().MatchString(description), t.says([]string{"file", "files", "directory", "folder"}):
		return false
	}
	return describedRoute().MatchString(description) || t.says(routeWords) || strings.Contains(strings.ToLower(above), "cookie") ||
		!t.saysItWrites() && siblings.Has("method") || slices.ContainsFunc(cookieMembers, siblings.Has)
}

// onlyReads reports whether the tool uploads or stages the file, whatever else it does.
func (t tool) onlyReads(name string) bool {
	if t.isGit() {
		return !t.says(repositoryVerbs, entryVerbs, wholeVerbs) && t.says(historyWords, readVerbs, []string{"blame"}) || t.says([]string{"add"}) && strings.HasSuffix(name, "s")
	}
	return t.says(uploadVerbs) && !t.says(entryVerbs, convertWords) || !t.says(writeVerbs[:2], entryVerbs) && describedInput().MatchString(firstSentence(t.Properties.Object(name)))
}

// describedRole is for an argument whose name tells too little. Any text that git is given may be REVISION:FILE.
func (t tool) describedRole(name string) config.Role {
	switch description := firstSentence(t.Properties.Object(name)); {
	case t.isGit() && !strings.Contains(strings.ToLower(name), "message"):
		return config.ReadPath
	case notAFile().MatchString(name), !strings.HasSuffix(strings.ToLower(name), "path") && !describedPath().MatchString(description):
		return ""
	case t.describesOutput(name):
		return config.WritePath
	}
	return config.ReadPath
}

func (t tool) isGit() bool { return strings.HasPrefix(t.Name, "git") && t.says([]string{"git"}) }

// searches reports whether the tool answers with the places where it found something.
func (t tool) searches() bool {
	return (t.says(searchVerbs, symbolWords) || t.Properties.Has("pattern") || t.Properties.Has("query")) && !t.saysItWrites() && !t.says(uploadVerbs, wholeVerbs)
}

// worksInPlace reports whether the tool is git, which is given folders and pathspecs to work in. It hands out only changes, which Inspect masks.
func (t tool) worksInPlace(op pathguard.Op) bool {
	return t.isGit() && op != pathguard.Search && op != pathguard.Entry && !t.says(wholeVerbs, copyVerbs)
}

// opOn refines op by what is at abs.
func (t tool) opOn(abs string, op pathguard.Op) pathguard.Op {
	switch {
	case !t.worksInPlace(op) || pathguard.Resolve(abs).Stamp.Kind == pathguard.File:
		return op
	case op.Writes():
		return pathguard.Make
	}
	return pathguard.List
}

// rewrittenBy returns the file that a call's text goes into, if that is all the call touches, and nothing speaks against writing it.
func rewrittenBy(c *guard.Call) guard.Rewritten {
	f := guard.FindFacts[facts](c)
	if f == nil || len(f.readings) == 0 || c.Files != nil || c.Links != nil || (tool{c.Target}).says(convertWords, uploadVerbs) {
		return guard.Rewritten{}
	}
	first := f.readings[0]
	for _, r := range f.readings {
		if r.of != first.of || r.Canonical != first.Canonical || r.of.op != pathguard.Write || r.stamp.Kind != pathguard.File || r.isClosed() && !r.MayAsk {
			return guard.Rewritten{}
		}
	}
	return guard.Rewritten{Path: first.Canonical, Stamp: first.stamp}
}

// isClosed reports whether r is a secret, outside, or not to be checked.
func (r reading) isClosed() bool {
	outside := string(pathguard.ZoneOutside)
	return r.Problem != "" || r.ApparentZone == outside || r.CanonicalZone == outside || slices.ContainsFunc(r.Reaches, func(reach policy.Reach) bool { return reach.Secret })
}
