package tree

import "golang.org/x/sys/unix"

func openWithoutLinks(path string, flags int) (int, error) {
	return unix.Open(path, flags|unix.O_NOFOLLOW_ANY, 0)
}

// birthAt returns when a file was made, and how many names it has.
func birthAt(dir int, name string) (born int64, names uint64, err error) {
	var st unix.Stat_t
	err = unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return st.Btim.Nano(), uint64(st.Nlink), err
}
