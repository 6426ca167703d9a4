package shared

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
)

// holdsConnection reports whether one of the processes has the client's end of a loopback connection.
func holdsConnection(pids []int, client, server *net.TCPAddr) bool {
	if len(pids) == 0 {
		return false
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",")
	// lsof fails when any one process has no match, so only its output counts.
	out, _ := exec.Command("/usr/sbin/lsof", "-a", "-nP", "-Fn", "-p", list, fmt.Sprint("-iTCP:", client.Port)).Output()
	return strings.Contains(strings.NewReplacer("[::", "", "]", "").Replace(string(out)), "n"+client.String()+"->"+server.String()+"\n")
}
