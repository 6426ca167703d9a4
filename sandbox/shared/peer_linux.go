package shared

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
)

// holdsConnection reports whether one of the processes has the client's end of a loopback connection.
func holdsConnection(pids []int, client, server *net.TCPAddr) bool {
	socket := ""
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if f := strings.Fields(line); len(f) > 9 && strings.HasSuffix(f[1], procAddress(client)) && strings.HasSuffix(f[2], procAddress(server)) {
				socket = "socket:[" + f[9] + "]"
			}
		}
	}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			if target, err := os.Readlink(descriptor); err == nil && target == socket {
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
