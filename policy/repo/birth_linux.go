package repo

import "golang.org/x/sys/unix"

// BirthAt returns when a file was made, or 0 if its file system does not say, and how many names it has.
func BirthAt(dir int, name string) (born int64, names uint64, err error) {
	var st unix.Statx_t
	err = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW, unix.STATX_BTIME|unix.STATX_NLINK, &st)
	return st.Btime.Sec*1e9 + int64(st.Btime.Nsec), uint64(st.Nlink), err
}
