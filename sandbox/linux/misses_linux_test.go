package linux

import (
	"fmt"
	"slices"
	"testing"

	"cplt/policy"
)

func TestAFloodOfMissesHidesNoTryAtASecret(t *testing.T) {
	m := &misses{
		policy: &policy.Policy{Dirs: policy.Dirs{Home: "/users/me"}}, caller: caller{proc: -1},
		queue: make(chan lookup, maxQueued), counts: map[string]int{},
	}
	m.started.Store(true)
	for i := range 2 * maxQueued {
		m.miss(fmt.Sprint("/none", i), 2)
	}
	want := []string{hiddenName, "/users/me/.ssh"}
	for _, path := range want {
		m.miss(path, 2)
	}
	close(m.queue)
	var queued []string
	for l := range m.queue {
		queued = append(queued, l.missed)
	}
	if last := queued[len(queued)-len(want):]; !slices.Equal(last, want) {
		t.Errorf("the last in the queue are %q", last)
	}
}
