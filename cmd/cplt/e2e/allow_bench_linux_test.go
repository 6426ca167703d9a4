package e2e

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"cplt/sandbox/sandboxtest"
)

// BenchmarkGrant times cplt allow, which returns once the grant is in effect.
func BenchmarkGrant(b *testing.B) {
	for _, key := range []string{"allow.ports", "allow.read"} {
		b.Run(key, func(b *testing.B) {
			w := sandboxtest.New(b)
			w.Sh(b, fmt.Sprintf("for i in $(seq %d); do mkdir ~/$i; echo K=made-up > ~/$i/.env; done", b.N))
			w.Start(b)
			b.ResetTimer()
			for i := range b.N {
				value := fmt.Sprint(i + 1)
				if key == "allow.read" {
					value = "~/" + value
				}
				if out, err := w.Command("cplt", "allow", key, value).CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
			}
			b.StopTimer()
		})
	}
}

// BenchmarkMiss times lookups that the kernel has to ask cplt about.
func BenchmarkMiss(b *testing.B) {
	s := sandboxtest.New(b).Start(b)
	b.ResetTimer()
	s.Sh(fmt.Sprintf("for ((i = 0; i < %d; i++)); do test -e ../none$i; done; true", b.N))
	b.StopTimer()
}

// BenchmarkObservedBuild runs a go build in pairs of sessions, with and without /dev/fuse.
// It gives what observing adds to the processor time of all their processes,
// the kernel's share and the launch included, and that mean's standard error.
func BenchmarkObservedBuild(b *testing.B) {
	sandboxtest.Need(b, "go")
	w, builds := sandboxtest.New(b), 0
	build := func(observed bool) float64 {
		builds++ // A new flag makes Go compile the listed packages again.
		device := map[bool]string{true: "/dev/fuse", false: "/dev/null"}[observed]
		session := w.Command("unshare", "-Urm", "sh", "-ec", fmt.Sprintf(`mount --bind %s /dev/fuse
			cplt exec -- go build -gcflags=-D=%d cmd/gofmt encoding/json go/parser go/printer regexp text/template`,
			device, builds))
		if out, err := session.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		if seen := strings.Contains(w.Sh(b, "cplt report --json"), `"observed": true`); seen != observed {
			b.Fatalf("with %s, observed is %v", device, seen)
		}
		return (session.ProcessState.UserTime() + session.ProcessState.SystemTime()).Seconds()
	}
	build(true)
	var sum, squares, seconds float64
	for observedFirst := true; b.Loop(); observedFirst = !observedFirst {
		times := map[bool]float64{}
		times[observedFirst] = build(observedFirst)
		times[!observedFirst] = build(!observedFirst)
		added := 100 * (times[true]/times[false] - 1)
		sum += added
		squares += added * added
		seconds += times[false]
	}
	n := float64(b.N)
	b.ReportMetric(seconds/n, "cpu-s/build")
	b.ReportMetric(sum/n, "%added")
	b.ReportMetric(math.Sqrt((squares-sum*sum/n)/n/max(n-1, 1)), "%error")
}
