package broker

import (
	"os"
	"path/filepath"
	"testing"

	"cplt/policy"
	"cplt/report/event"
	"cplt/sandbox/backend"
	"cplt/sandbox/gate"
	"cplt/sandbox/live"
	"cplt/sandbox/watch"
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
		folder := backend.Folder{Host: b.TempDir(), Inside: "/run/cplt", Scratch: b.TempDir()}
		if err := os.Mkdir(filepath.Join(folder.Host, watch.PrivateDir), 0o700); err != nil {
			b.Fatal(err)
		}
		if _, err := broker.Start(folder, nil); err != nil {
			b.Fatal(err)
		}
		g.Close()
		broker.Close()
	}
}
