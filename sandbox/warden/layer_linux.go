package warden

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"cplt/policy"
)

// addLayered shows a folder of the host's, read-only, below a layer. That is kept in staging, and so ends with the
// namespace.
func (v *view) addLayered(folder string, files []LayerFile) error {
	const top = "layer"
	if err := unix.Fchdir(v.staging); err != nil {
		return err
	}
	if err := cmp.Or(v.makeDir(folder), writeLayer(top, files)); err != nil {
		return err
	}
	if mounted, err := v.layer(top, folder); mounted {
		return err
	}
	// The kernel refuses an overlay on a folder with mounts in it, as a container's /etc has.
	if err := v.place(Mount{Source: folder, Target: folder, Access: policy.Read}); err != nil {
		return err
	}
	return filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == top {
			return err
		}
		cover := Mount{Source: path, Target: folder + path[len(top):], Access: policy.Read}
		if entry.IsDir() {
			// Only an overlay can add a file, and a folder further down may take one.
			if mounted, err := v.layer(path, cover.Target); mounted {
				return cmp.Or(err, fs.SkipDir)
			}
			return nil
		}
		target, err := openPath(v.root, cover.Target)
		if isGone(err) {
			return nil
		} else if err != nil {
			return err
		}
		defer unix.Close(target)
		switch {
		case entry.Type().IsRegular():
		case isDir(cover.Target):
			return coverEmpty(target)
		default:
			cover.Kind, cover.Source = Symlink, "/nonexistent"
		}
		return v.mountOn(target, cover)
	})
}

// coverEmpty closes a folder that the facade does not know of.
func coverEmpty(target int) error {
	tree, err := newFilesystem("tmpfs", unix.MOUNT_ATTR_RDONLY, "mode", "755")
	if err != nil {
		return err
	}
	return attach(tree, target)
}

// layer mounts a read-only overlay of top on a folder of the host's, if the kernel will make one.
func (v *view) layer(top, folder string) (made bool, err error) {
	var paths descriptors
	defer paths.close()
	tree, err := paths.overlay([]string{top, folder}, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOEXEC)
	if err != nil {
		return false, nil
	}
	defer unix.Close(tree)
	return true, unix.MoveMount(tree, "", v.root, folder[1:], unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// writeLayer makes a folder of files in the working folder.
func writeLayer(top string, files []LayerFile) error {
	for _, file := range files {
		path := filepath.Join(top, file.Name)
		err := os.MkdirAll(filepath.Dir(path), 0o755)
		switch {
		case err != nil:
		case file.Whiteout:
			err = unix.Mknod(path, unix.S_IFCHR, 0)
		default:
			err = os.WriteFile(path, []byte(file.Content), 0o644)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func isDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
