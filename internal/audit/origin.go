package audit

import (
	"os"
	"os/user"
	"strconv"
	"sync"
)

// HostName is this machine's name, or "" if it has none.
var HostName = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	return name
})

// UserName names the account that this process runs as.
var UserName = sync.OnceValue(func() string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return "uid " + strconv.Itoa(os.Getuid())
})

// MadeHere says that e was made by this account, on this machine.
func (e *Entry) MadeHere() { e.User, e.Host = UserName(), HostName() }
