package broker

import (
	"testing"

	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
)

// BenchmarkStart is the broker's share of a launch.
func BenchmarkStart(b *testing.B) {
	home := b.TempDir()
	b.Setenv("HOME", home)
	p := &policy.Policy{
		Dirs:   policy.Dirs{Home: home, Cache: home + "/cache"},
		Guards: policy.Guards{GH: policy.GHGuard{Hosts: []string{"github.com"}}},
	}
	for b.Loop() {
		g, err := gate.New(live.NewRules(p), func(event.Event) {})
		if err != nil {
			b.Fatal(err)
		}
		broker := New(live.NewRules(p), g, nil)
		if _, err := broker.Start(backend.Folder{Host: b.TempDir(), Inside: "/run/cplt", Scratch: b.TempDir()},
			nil); err != nil {
			b.Fatal(err)
		}
		g.Close()
		broker.Close()
	}
}
