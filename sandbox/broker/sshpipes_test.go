package broker

import (
	"net"
	"os"
	"syscall"
	"testing"
)

func TestOnlyPipesAreBorrowed(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	r, w, err := os.Pipe()
	must(err)
	file, err := os.Open(os.DevNull)
	must(err)
	for _, lent := range [][2]*os.File{{r, w}, {file, w}, {r, file}} {
		ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
		must(err)
		conn, err := net.FileConn(os.NewFile(uintptr(ends[0]), "broker"))
		must(err)
		must(syscall.Sendmsg(ends[1], []byte{0}, syscall.UnixRights(int(lent[0].Fd()), int(lent[1].Fd())), nil, 0))
		if _, _, err := borrowPipes(conn.(*net.UnixConn)); (err == nil) != (lent == [2]*os.File{r, w}) {
			t.Errorf("lending %s and %s: %v", lent[0].Name(), lent[1].Name(), err)
		}
	}
}
