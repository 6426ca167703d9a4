package warden

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// offerFacade makes the FUSE file system that is to be the root, and hands its device to the
// supervisor. The warden keeps no copy, so nothing can wait for a supervisor that has died.
func (v *view) offerFacade(reply *Reply) {
	device, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	facade, err := newFilesystem("fuse", unix.MOUNT_ATTR_NODEV|unix.MOUNT_ATTR_RDONLY,
		"source", "cplt", "fd", strconv.Itoa(device), "rootmode", "40000",
		"user_id", strconv.Itoa(os.Getuid()), "group_id", strconv.Itoa(os.Getgid()))
	if err != nil {
		unix.Close(device)
		return
	}
	v.root, v.observed = facade, true
	reply.attach(facadeDevice, device)
}

// bareFacade opens a folder of the facade in a second mount, where nothing covers it.
func (v *view) bareFacade(path string) (int, error) {
	bare, err := v.staged("facade", func(name string) error {
		tree, err := unix.OpenTree(v.facade, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH)
		if err != nil {
			return err
		}
		defer unix.Close(tree)
		if err := unix.Mkdirat(v.staging, name, 0o700); err != nil {
			return err
		}
		return unix.MoveMount(tree, "", v.staging, name, unix.MOVE_MOUNT_F_EMPTY_PATH)
	})
	if err != nil {
		return 0, err
	}
	return openPath(bare, path)
}

// closedFolder returns a detached mount of the facade's folder at a path.
func (v *view) closedFolder(path string) (int, error) {
	folder, err := v.bareFacade(path)
	if err != nil {
		return 0, err
	}
	defer unix.Close(folder)
	return cloneTree(folder, 0)
}

// HomeOverlay names the descriptor that reconfigures the home's overlay.
const HomeOverlay = "home"

// observeHomes lays each overlay that asks for it on the facade. Where that fails, it goes without.
func (v *view) observeHomes(overlays []Overlay, reply *Reply) (failures error) {
	for i, o := range overlays {
		if o.Observes == "" {
			continue
		}
		folder, err := v.bareFacade(o.Observes)
		if err == nil {
			err = mountOverlay(o, folder)
			unix.Close(folder)
		}
		if failures = errors.Join(failures, err); err != nil {
			continue
		}
		overlays[i].Lower = nil // It is done.
		if context, err := unix.Fspick(unix.AT_FDCWD, o.Upper, unix.FSPICK_CLOEXEC); err == nil {
			reply.attach(HomeOverlay, context)
		}
	}
	return failures
}
