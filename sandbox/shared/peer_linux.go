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
			const local, remote, inode = 1, 2, 9 // Columns of the table.
			row := strings.Fields(line)
			if len(row) > inode && strings.HasSuffix(row[local], procAddress(client)) && strings.HasSuffix(row[remote], procAddress(server)) {
				socket = "socket:[" + row[inode] + "]"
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
