package repo

import "golang.org/x/sys/unix"

// BirthAt returns when a file was made, and how many names it has.
func BirthAt(dir int, name string) (born int64, names uint64, err error) {
	var st unix.Stat_t
	err = unix.Fstatat(dir, name, &st, unix.AT_SYMLINK_NOFOLLOW)
	return st.Btim.Nano(), uint64(st.Nlink), err
}
