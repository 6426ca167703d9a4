package warden

import (
	"fmt"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestAnOrphanWithNoEnvironmentIsFamily(t *testing.T) {
	root := exec.Command("/bin/sh", "-c", `echo $(env -i /bin/sleep 60 >/dev/null & echo $!); exec /bin/sleep 60`)
	root.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, _ := root.StdoutPipe()
	if err := root.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Kill(-root.Process.Pid, syscall.SIGKILL); _ = root.Wait() }()
	var orphan int
	if _, err := fmt.Fscan(out, &orphan); err != nil {
		t.Fatal(err)
	}
	if members := (Family{Root: root.Process.Pid}).Members(); !slices.Equal(members, []int{orphan}) {
		t.Errorf("got %v, want the orphan %d alone", members, orphan)
	}
}

func TestEveryStopSignalCountsAsAStop(t *testing.T) {
	const stopped = 0x7f
	for status, want := range map[syscall.Signal]bool{
		syscall.SIGSTOP<<8 | stopped: true, syscall.SIGTSTP<<8 | stopped: true,
		syscall.SIGKILL: false, 0: false, 3 << 8: false,
	} {
		if Stopped(syscall.WaitStatus(status)) != want {
			t.Errorf("status %#x: want stopped = %t", int(status), want)
		}
	}
}
