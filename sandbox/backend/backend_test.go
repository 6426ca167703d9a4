package backend

import "testing"

func TestTwoUsersWithOneIDGetTwoFolders(t *testing.T) {
	const id = "20270102-091500-3fa2"
	if first, second := SharedName(id), SharedName(id); first == second {
		t.Errorf("both got %s", first)
	}
}
