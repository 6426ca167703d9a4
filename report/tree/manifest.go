package tree

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
)

// The manifest lets a baseline outlive a kill. It is a line of JSON, then for
// each entry the fields of record, its blob and its path.
const manifestFile = "manifest"

type record struct {
	Stat
	Offset   int64
	Source   source
	Ignored  uint8
	BlobSize uint8
	PathSize uint16
}

func (b *baseline) save() error {
	file, err := os.OpenFile(b.private(manifestFile+".part"), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	err = json.NewEncoder(w).Encode(b)
	for i := range b.entries {
		_, _ = w.Write(b.entries[i].encode(w.AvailableBuffer())) // Flush reports the error.
	}
	if err = errors.Join(err, w.Flush(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), b.private(manifestFile))
}

// encode spells record out, because reflection would double the cost of a launch.
func (e *entry) encode(data []byte) []byte {
	data = binary.LittleEndian.AppendUint32(data, e.Mode)
	for _, n := range [...]uint64{uint64(e.Size), uint64(e.Mtime), uint64(e.Ctime), e.Inode, uint64(e.offset)} {
		data = binary.LittleEndian.AppendUint64(data, n)
	}
	var ignored byte
	if e.ignored {
		ignored = 1
	}
	data = binary.LittleEndian.AppendUint16(append(data, byte(e.source), ignored, byte(len(e.blob))),
		uint16(len(e.path)))
	return append(append(data, e.blob...), e.path...)
}

func (b *baseline) load() error {
	data, err := os.ReadFile(b.private(manifestFile))
	if err != nil {
		return err
	}
	damaged := fmt.Errorf("%s is damaged", b.private(manifestFile))
	head, data, _ := bytes.Cut(data, []byte("\n"))
	if json.Unmarshal(head, b) != nil {
		return damaged
	}
	for len(data) > 0 {
		var r record
		blob, err := binary.Decode(data, binary.LittleEndian, &r)
		path := blob + int(r.BlobSize)
		end := path + int(r.PathSize)
		if err != nil || end > len(data) {
			return damaged
		}
		b.entries = append(b.entries, entry{
			path: string(data[path:end]), Stat: r.Stat, blob: string(data[blob:path]),
			offset: r.Offset, source: r.Source, ignored: r.Ignored != 0,
		})
		data = data[end:]
	}
	return nil
}
