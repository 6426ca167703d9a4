package hostns

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// holdsConnection reports whether one of the processes has the client's end of a loopback connection.
func holdsConnection(pids []int, client, server *net.TCPAddr) bool {
	found := sockets(func(local, remote, state string) bool {
		return state != timeWait && strings.HasSuffix(local, procAddress(client)) &&
			strings.HasSuffix(remote, procAddress(server))
	})
	return len(found) > 0 && holdAll(pids, found)
}

// holdsListeners reports whether something listens on a port, and the processes have every socket that does.
func holdsListeners(pids func() []int, port uint16) bool {
	found := sockets(func(local, _, state string) bool {
		return state == listening && strings.HasSuffix(local, fmt.Sprintf(":%04X", port))
	})
	return len(found) > 0 && holdAll(pids(), found)
}

// States in the kernel's tables.
const timeWait, listening = "06", "0A"

// sockets returns the TCP sockets that pass a test, as the links in /proc/PID/fd name them.
func sockets(wanted func(local, remote, state string) bool) map[string]bool {
	found := map[string]bool{}
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			const local, remote, state, inode = 1, 2, 3, 9 // Columns of the table.
			if row := strings.Fields(line); len(row) > inode && wanted(row[local], row[remote], row[state]) {
				found["socket:["+row[inode]+"]"] = true
			}
		}
	}
	return found
}

// holdAll empties sockets of those that the processes have, and reports whether that was all.
func holdAll(pids []int, sockets map[string]bool) bool {
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			if delete(sockets, target); len(sockets) == 0 {
				return true
			}
		}
	}
	return false
}

// procAddress is how an IPv4 address, mapped or not, ends in the kernel's tables.
func procAddress(a *net.TCPAddr) string {
	ip := a.IP.To4()
	return fmt.Sprintf("%02X%02X%02X%02X:%04X", ip[3], ip[2], ip[1], ip[0], a.Port)
}
