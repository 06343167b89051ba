package launcher

import (
	"slices"
	"strings"
)

// Idle returns the arguments with which npx or uvx installs what args would run, and runs nothing of it, and the
// first package that they name. For another command there are none. It also takes the lines that [Parse] cannot lock.
func Idle(command string, args []string) (idle []string, spec string) {
	t := tools[programName(command)]
	for i := 0; t != nil && t.idle != nil && i < len(args); i++ {
		name, value, joined := strings.Cut(args[i], "=")
		if !strings.HasPrefix(name, "-") {
			idle = slices.DeleteFunc(slices.Clone(args[:i]), func(arg string) bool { return arg == "--" })
			if spec == "" {
				idle, spec = append(idle, t.from+"="+args[i]), args[i]
			}
			return append(idle, t.idle...), spec
		}
		if !joined && i+1 < len(args) && (t.takesValue(name) || slices.Contains(t.unlockable, name)) {
			i++
			value = args[i]
		}
		if spec == "" && t.naming().MatchString(name) {
			spec = value
		}
	}
	return nil, spec
}
