package path

import (
	"slices"
	"strings"

	"github.com/mantlet-mcp/mantlet/internal/catalog"
	"github.com/mantlet-mcp/mantlet/internal/config"
	"github.com/mantlet-mcp/mantlet/internal/guard"
	"github.com/mantlet-mcp/mantlet/internal/pathguard"
)

// A tool is a tool or prompt, whose name and description tell what it does with a path.
type tool struct{ catalog.Entry }

// What names tell, where the config is silent.
var (
	pathNouns = []string{"filepath", "filename", "pathname", "dirpath", "dirname", "directorypath", "folderpath", "path", "file", "directory", "directorie", "dir", "folder"}

	inputWords  = []string{"source", "src", "input", "from", "old"}
	outputWords = []string{"destination", "dest", "dst", "output", "out", "to", "new", "save"}
	plainWords  = []string{"", "target", "absolute", "abs", "relative", "local", "full", "notebook", "image", "config"}
	// A tool works in such a folder, and does not hand out all that it holds.
	placeWords = []string{"repo", "repository", "project", "root", "base", "work", "working"}

	entryVerbs  = []string{"move", "mv", "rename", "delete", "remove", "rm", "unlink", "rmdir", "trash"}
	copyVerbs   = []string{"copy", "cp"}
	writeVerbs  = []string{"write", "edit", "create", "append", "save", "update", "patch", "replace", "insert", "put", "set", "make", "download"}
	searchVerbs = []string{"search", "grep", "find", "rg"}
	readVerbs   = []string{"read", "get", "list", "view", "cat", "show", "head", "tail", "stat"}
	// repositoryVerbs change a repository, unless one of historyWords says that the tool only tells of a commit or the like.
	repositoryVerbs = []string{"add", "commit", "reset", "checkout", "create", "delete", "init", "switch", "restore", "merge", "rebase", "revert", "pick", "apply", "pull", "fetch", "stash", "clean", "worktree"}
	historyWords    = []string{"log", "diff", "history", "info", "details", "status"}
	// describedReads start the description of a tool that reads, besides readVerbs.
	describedReads = []string{"return", "retrieve", "display", "search", "searche", "find", "analyze", "analyse", "inspect", "check", "count", "compare", "parse", "summarize"}

	listTools  = []string{"ls", "list_dir", "list_directory", "list_directory_with_sizes", "directory_tree", "get_file_info"}
	mkdirTools = []string{"mkdir", "create_directory", "create_folder", "make_directory"}
)

// pathQualifier returns what stands before the noun in a name such as source_file or outputPaths.
func pathQualifier(name string) (qualifier string, ok bool) {
	if len(name) > 40 {
		return "", false
	}
	name = strings.ReplaceAll(strings.ReplaceAll(strings.ToLower(name), "_", ""), "-", "")
	if name == "cwd" {
		return "work", true
	}
	for _, noun := range pathNouns {
		if qualifier, ok := strings.CutSuffix(strings.TrimSuffix(name, "s"), noun); ok {
			return qualifier, true
		}
	}
	return name, false
}

func (t tool) says(verbs ...[]string) bool {
	return slices.ContainsFunc(guard.Words(t.Name), func(word string) bool {
		return slices.ContainsFunc(verbs, func(list []string) bool { return slices.Contains(list, word) })
	})
}

func (t tool) saysItWrites() bool { return t.says(writeVerbs, entryVerbs, copyVerbs) }

// describesOutput reports whether the schema says of an argument that the tool saves something there.
func (t tool) describesOutput(name string) bool {
	return describedOutput().MatchString(firstSentence(t.Properties.Object(name)))
}

// describesReading reports whether the tool's description bears out its readOnlyHint. The hint alone says
// nothing of files: Playwright gives it to each tool that leaves the page alone, also to those that save one.
func (t tool) describesReading() bool {
	first, _, _ := strings.Cut(strings.ToLower(t.Definition.Text("description")), " ")
	first = strings.TrimSuffix(first, "s")
	return t.Annotations["readOnlyHint"] == true && (slices.Contains(readVerbs, first) || slices.Contains(describedReads, first))
}

// guessRole takes a path for written unless something says that it is only read.
func (t tool) guessRole(name string) config.Role {
	qualifier, isPath := pathQualifier(name)
	input, output := slices.Contains(inputWords, qualifier), slices.Contains(outputWords, qualifier)
	switch {
	case !isPath && (!input && !output && qualifier != "target" || !t.says(entryVerbs[:3], copyVerbs)):
		return ""
	case slices.Contains(placeWords, qualifier) && t.says(searchVerbs):
		return config.ReadPath
	case slices.Contains(placeWords, qualifier):
		return config.ListPath
	case !input && !output && !slices.Contains(plainWords, qualifier):
		return ""
	case t.Kind == catalog.Prompts, input && t.says(copyVerbs):
		return config.ReadPath
	case !output && !t.describesOutput(name) && t.onlyReads(name):
		return config.ReadPath
	case output || t.saysItWrites() || t.describesOutput(name):
		return config.WritePath
	case slices.Contains(listTools, t.Name):
		return config.ListPath
	case t.says(readVerbs, searchVerbs, symbolWords) || t.describesReading():
		return config.ReadPath
	}
	return config.WritePath
}

// op refines a role by the tool's name: given a link's target, a tool that
// removes or renames would act on the wrong file.
func (t tool) op(a guard.Argument) pathguard.Op {
	switch role := a.Role; {
	// Make is the write that leaves alone what the folder holds, as git leaves .git and an untracked .env to itself.
	case role == config.ListPath && (strings.HasPrefix(strings.ToLower(a.At.Name()), "repo") || t.Server.Preset == "git-npm") && t.says(repositoryVerbs) && !t.says(readVerbs, searchVerbs, historyWords):
		return pathguard.Make
	case role == config.ListPath:
		return pathguard.List
	case role == config.ReadPath && t.searches():
		return pathguard.Search
	case role == config.ReadPath:
		return pathguard.Read
	case role != config.WritePath || t.says(entryVerbs):
		return pathguard.Entry
	case slices.Contains(mkdirTools, t.Name):
		return pathguard.Make
	case !a.Declared && !t.saysItWrites():
		return pathguard.Use
	}
	return pathguard.Write
}
