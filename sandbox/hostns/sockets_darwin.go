package hostns

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"strings"
)

// holdsConnection reports whether one of the processes has the client's end of a loopback connection.
func holdsConnection(pids []int, client, server *net.TCPAddr) bool {
	out := lsof(pids, "-Fn", fmt.Sprint("-iTCP:", client.Port))
	return strings.Contains(strings.NewReplacer("[::", "", "]", "").Replace(out),
		"n"+client.String()+"->"+server.String()+"\n")
}

// holdsListeners reports whether something listens on a port, and the processes have every socket that does.
func holdsListeners(pids func() []int, port uint16) bool {
	// Unlike lsof, netstat also sees the sockets of other users.
	table, _ := exec.Command("/usr/sbin/netstat", "-an", "-p", "tcp").Output()
	listeners := 0
	for line := range strings.Lines(string(table)) {
		const local, state = 3, 5 // Columns of the table.
		row := strings.Fields(line)
		if len(row) > state && row[state] == "LISTEN" && strings.HasSuffix(row[local], fmt.Sprint(".", port)) {
			listeners++
		}
	}
	if listeners == 0 {
		return false
	}
	// The field d tells sockets apart, however many descriptors lead to each.
	sockets := strings.Fields(lsof(pids(), "-Fd", "-sTCP:LISTEN", fmt.Sprint("-iTCP:", port)))
	sockets = slices.DeleteFunc(sockets, func(field string) bool { return field[0] != 'd' })
	slices.Sort(sockets)
	return len(slices.Compact(sockets)) == listeners
}

func lsof(pids []int, args ...string) string {
	if len(pids) == 0 {
		return ""
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(pids), "[]"), " ", ",")
	// lsof fails when any one process has no match, so only its output counts.
	out, _ := exec.Command("/usr/sbin/lsof", append([]string{"-a", "-nP", "-p", list}, args...)...).Output()
	return string(out)
}
