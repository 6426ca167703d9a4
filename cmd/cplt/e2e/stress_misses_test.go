//go:build stress && linux

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestStressAFloodOfMisses(t *testing.T) {
	w := observedWorld(t)
	w.Sh(t, "cd ~/src; seq -f file%g 6000 | xargs touch")
	s := w.Start(t)
	resident := func() (kib int) {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
		_, rest, _ := strings.Cut(string(status), "RssAnon:")
		_, _ = fmt.Sscan(rest, &kib)
		return kib
	}
	// Enough names that exist to fill the report's lists, and then mostly such as do not.
	s.Sh("for i in $(seq 10000); do test -e ../file$i; done; true")
	before := resident()
	s.Sh(fmt.Sprint("for i in $(seq ", scaled(45000), "); do test -e ../file$((i%500)); test -e ../none$i; done; true"))
	s.Sh("cat .env; true")
	after := resident()
	if before == 0 || after > before+8<<10 {
		t.Errorf("the supervisor grew from %d to %d KiB", before, after)
	}
	// A flood does not keep a refusal of another kind from its number.
	refused(t, s, "git push origin HEAD:main", "cplt allow")
	numberOf(t, w, "~/src/A/.env")
	s.End()
	t.Logf("the supervisor held %d KiB, and then %d", before, after)
	if lines := strings.Count(w.Sh(t, "cplt report"), "\n"); lines > 200 {
		t.Errorf("the report has %d lines", lines)
	}
}
