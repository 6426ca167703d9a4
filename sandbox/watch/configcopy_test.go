package watch

import (
	"os"
	"slices"
	"testing"
)

func TestANewCopyOfGitsConfigLosesNoEdit(t *testing.T) {
	for name, c := range map[string]struct {
		before, after map[string]string // What git writes around the swap.
		want          []string
	}{
		"no edit":  {},
		"finished": {before: map[string]string{"config": "old+edit"}, want: []string{"old > old+edit"}},
		"begun": {
			before: map[string]string{"config.lock": ""}, after: map[string]string{"config": "old+edit"},
			want: []string{"old > old+edit"},
		},
		"later": {after: map[string]string{"config": "new+edit"}, want: []string{"new > new+edit"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, old := t.TempDir(), []byte("old")
			must := func(_ bool, err error) {
				if err != nil {
					t.Fatal(err)
				}
			}
			write := func(files map[string]string) {
				for name, text := range files {
					must(true, replaceBelow(dir, name, []byte(text)))
				}
			}
			var saved []string
			s := &shadow{
				shadowState: shadowState{Dir: dir, Name: "config", Format: gitConfig, Base: old, Last: old},
				out: func(e Edit) (bool, error) {
					saved = append(saved, string(e.Last)+" > "+string(e.Now))
					return true, nil
				},
			}
			write(map[string]string{"config": "old"})
			write(c.before)
			must(s.swapConfig([]byte("new")))
			must(s.save(false))
			write(c.after)
			_ = os.Remove(dir + "/config.lock")
			must(s.save(false))
			if !slices.Equal(saved, c.want) {
				t.Errorf("saved %q, want %q", saved, c.want)
			}
		})
	}
}
