package e2e

import (
	"fmt"
	"strings"
	"testing"

	"cplt/sandbox/broker/githubtest"
	"cplt/sandbox/sandboxtest"
)

// BenchmarkBroker200MB pushes and clones 200 MB, outside and inside in turn, and
// reports the ratios of the best times and the supervisor's peak memory.
func BenchmarkBroker200MB(b *testing.B) {
	for _, transport := range []string{"https", "ssh"} {
		b.Run(transport, func(b *testing.B) {
			w := sandboxtest.New(b)
			if githubtest.New(b, w); transport == "ssh" {
				serveSSH(b, w)
			}
			w.Sh(b, `
				git config --global core.compression 0; git config --global pack.window 0; git config --global gc.auto 0
				git switch -qc big; head -c 200M /dev/urandom | split -b 1M; git add .; git commit -qm big; git repack -adq
				cp -R $HUB/o/a.git $HUB/empty.git
				cat > .git/round.sh <<-'END'
					TIMEFORMAT=%R
					time git push -q origin big
					time git clone -q --bare "$(git remote get-url origin)" .git/clone
					rm -rf .git/clone
				END`)
			best := [4]float64{1e9, 1e9, 1e9, 1e9}
			var peak float64
			for b.Loop() {
				var times [4]float64
				var kib float64
				out := w.Sh(b, `
					reset() { rm -rf $HUB/o/a.git; cp -R $HUB/empty.git $HUB/o/a.git; }
					reset; bash -e .git/round.sh 2>&1; reset
					coproc { exec cplt exec -- sh -c 'bash -e .git/round.sh 2>&1; echo end; cat'; }
					sed /end/Q <&$COPROC; awk '/VmHWM/ { print $2 }' /proc/$COPROC_PID/status
					eval "exec ${COPROC[1]}>&-"; wait`)
				_, err := fmt.Sscan(strings.ReplaceAll(out, "\n", " "),
					&times[0], &times[1], &times[2], &times[3], &kib)
				if err != nil {
					b.Fatalf("%v in:\n%s", err, out)
				}
				for i := range best {
					best[i] = min(best[i], times[i])
				}
				peak = max(peak, kib/1024)
			}
			b.ReportMetric(best[2]/best[0], "push/direct")
			b.ReportMetric(best[3]/best[1], "clone/direct")
			b.ReportMetric(best[0], "s-direct-push")
			b.ReportMetric(best[1], "s-direct-clone")
			b.ReportMetric(peak, "MiB-peak")
		})
	}
}
