package watch

import (
	"fmt"
	"sync"
	"testing"
)

func TestSessionsLoseNoneOfEachOthersMemory(t *testing.T) {
	const sessions, files = 4, 25
	state := t.TempDir()
	var all sync.WaitGroup
	for session := range sessions {
		all.Go(func() {
			m := newMemory(state, "/project")
			for file := range files {
				path := fmt.Sprintf("/project/%d/%d", session, file)
				m.held[path] = stamp{Inode: 1}
				if err := m.save(); err != nil {
					t.Error(err)
				}
				other := newMemory(state, "/project")
				if other.load(); other.held[path] != m.held[path] {
					t.Errorf("%s was saved, and another session does not find it", path)
					return
				}
			}
		})
	}
	all.Wait()
}
