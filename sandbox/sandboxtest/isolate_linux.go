package sandboxtest

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	roleVar  = "CPLT_TEST_ROLE"
	nobodyID = 65534
)

// hosts gives tests names for their own servers. No other name resolves.
const hosts = "127.0.0.1 localhost direct.test repo.test private.test\n::1 localhost\n"

func isolated(binary string, nobody bool) *exec.Cmd {
	args, role := os.Args[1:], "self"
	if nobody {
		// go test's log file is root's.
		args = slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
			return strings.HasPrefix(arg, "-test.testlogfile")
		})
		role = "nobody"
	}
	cmd := exec.Command(binary, args...)
	cmd.Env = append(os.Environ(), roleVar+"="+role)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWNET | unix.CLONE_NEWNS, Pdeathsig: unix.SIGKILL}
	if uid, gid := os.Getuid(), os.Getgid(); uid != 0 {
		cmd.SysProcAttr.Cloneflags |= unix.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN}
	}
	return cmd
}

// enterNetwork sets up the new namespaces, then starts the tests afresh without the rights that took.
func enterNetwork() error {
	role := os.Getenv(roleVar)
	if role == "" {
		return nil
	}
	stage := os.Getenv(stageVar)
	// First, or the mounts below could reach the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	err := errors.Join(
		loopbackUp(),
		nameHosts(stage),
		os.Unsetenv(roleVar),
		os.Chdir(stage),
	)
	if err == nil && role == "nobody" {
		err = errors.Join(openFuse(stage), syscall.Setgroups(nil), syscall.Setgid(nobodyID), syscall.Setuid(nobodyID))
	}
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0); err != nil {
		return err
	}
	return unix.Exec(os.Args[0], os.Args, os.Environ())
}

func nameHosts(stage string) error {
	if PlainEtc {
		return nil
	}
	file := filepath.Join(stage, "hosts")
	return errors.Join(os.WriteFile(file, []byte(hosts), 0o644), unix.Mount(file, "/etc/hosts", "", unix.MS_BIND, ""))
}

// openFuse gives everyone a /dev/fuse, as stock systems do.
func openFuse(stage string) error {
	const misc, fuse = 10, 229
	dir := filepath.Join(stage, "dev")
	node := filepath.Join(dir, "fuse")
	if _, err := os.Stat("/dev/fuse"); err != nil {
		return nil // The tests that need it say so.
	}
	return errors.Join(
		os.Mkdir(dir, 0o755), unix.Mount("tmpfs", dir, "tmpfs", 0, ""),
		unix.Mknod(node, unix.S_IFCHR, int(unix.Mkdev(misc, fuse))), os.Chmod(node, 0o666),
		unix.Mount(node, "/dev/fuse", "", unix.MS_BIND, ""),
	)
}

func loopbackUp() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request)
}
