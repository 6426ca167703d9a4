package tree

import "golang.org/x/sys/unix"

func openWithoutLinks(path string, flags int) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: uint64(flags), Resolve: unix.RESOLVE_NO_SYMLINKS})
}

// birthAt returns when a file was made, or 0 if its file system does not say, and how many names it has.
func birthAt(dir int, name string) (born int64, names uint64, err error) {
	var st unix.Statx_t
	err = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_NLINK, &st)
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec), uint64(st.Nlink), err
}
