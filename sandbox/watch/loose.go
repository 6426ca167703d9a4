package watch

import (
	"errors"

	"cplt/policy/defaults"
)

// ShadowLooseFiles copies the writable single files into the session's home, once that is populated.
// Programs save such a file by renaming a sibling over it, which a mount or a symlink would not survive.
func (w *Watch) ShadowLooseFiles(home string) (err error) {
	for _, path := range defaults.LooseFiles(w.policy) {
		s := Shadow{Path: path, In: unchanged, Out: w.saveWhole, InPlace: true}
		s.Dir, s.Name = home, defaults.PlaceInHome(w.policy.Dirs.Home, path)
		err = errors.Join(err, w.addShadow(s, wholeFile))
	}
	return err
}
