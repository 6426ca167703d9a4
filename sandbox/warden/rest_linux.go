package warden

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// shedProgram unmaps the pages of this binary, most of which only start-up used.
// Those that are needed again come back from the page cache.
func shedProgram() {
	text, _ := os.ReadFile("/proc/self/smaps")
	var start, end uint64
	for line := range strings.Lines(string(text)) {
		switch span, rest, _ := strings.Cut(line, " "); {
		case !strings.HasSuffix(span, ":"):
			from, to, _ := strings.Cut(span, "-")
			start, _ = strconv.ParseUint(from, 16, 64)
			if end, _ = strconv.ParseUint(to, 16, 64); !strings.HasPrefix(rest, "r-") || !strings.Contains(rest, " /") {
				end = start
			}
		case span == "Anonymous:" && strings.TrimSpace(rest) == "0 kB" && end > start: // Relocated pages could not come back.
			_, _, _ = unix.Syscall(unix.SYS_MADVISE, uintptr(start), uintptr(end-start), unix.MADV_DONTNEED)
		}
	}
}
