package etcd

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
)

// bbolt's file format. The library cannot check a damaged file: it follows what the pages say
// through a memory map, and so faults, loops, or panics in goroutines where nothing can recover.
const (
	boltMagic, boltVersion = 0xED0CDAED, 2

	branchPage, leafPage, metaPage, freelistPage = 0x01, 0x02, 0x04, 0x10
	bucketElement                                = 0x01
	noFreelist                                   = 1<<64 - 1
	// longFreelist in the place of a count says that the list's first number is its length.
	longFreelist = 0xFFFF
)

// These bound the memory that a damaged length can ask for. No sound database comes near them.
const (
	maxDepth     = 32
	maxKeySize   = 32 << 10
	maxValueSize = 256 << 20
)

type pageHeader struct {
	ID          uint64
	Kind, Count uint16
	// Overflow is how many further pages this one runs on for.
	Overflow uint32
}

type bucketHeader struct{ Root, Sequence uint64 }

type metaRecord struct {
	Magic, Version, PageSize, Flags uint32
	Buckets                         bucketHeader
	Freelist, Pages, Transaction    uint64
	Checksum                        uint64
}

// A page header, a bucket header and an element of a page are all this long.
const headerSize = 16

// pages reads a bbolt file and trusts none of it. It keeps one bit for each page.
type pages struct {
	file io.ReaderAt
	meta metaRecord
	used []byte
}

// walkBuckets calls visit for each entry of each bucket, in order, and checks the tree on the way.
// It returns the buckets' names.
func walkBuckets(file io.ReaderAt, size int64, visit func(bucket string, key, value []byte) error) (names []string, _ error) {
	meta, err := currentMeta(file)
	if err != nil {
		return nil, err
	} else if meta.Pages > uint64(size)/uint64(meta.PageSize) {
		return nil, errors.New("it ends early")
	}
	p := &pages{file: file, meta: meta, used: make([]byte, meta.Pages/8+1)}
	if err := p.claimFree(); err != nil {
		return nil, err
	}
	buckets := tree{pages: p, flags: bucketElement, visit: func(name, value []byte) error {
		names = append(names, string(name))
		return p.walkBucket(value, func(key, value []byte) error { return visit(string(name), key, value) })
	}}
	err = buckets.walk(meta.Buckets.Root, nil, 0)
	return names, err
}

// currentMeta returns the later of the two pages with which the file begins.
func currentMeta(file io.ReaderAt) (metaRecord, error) {
	first, err := readMeta(file, 0, 0)
	if err != nil {
		return first, err
	}
	second, err := readMeta(file, 1, int64(first.PageSize))
	if err != nil || second.Transaction > first.Transaction {
		return second, err
	}
	return first, nil
}

func readMeta(file io.ReaderAt, id uint64, offset int64) (meta metaRecord, err error) {
	var header pageHeader
	if err := decodeAt(file, offset, &header); err != nil {
		return meta, err
	}
	sum, size := fnv.New64a(), int64(binary.Size(meta))
	_, err = io.Copy(sum, io.NewSectionReader(file, offset+headerSize, size-8))
	if err == nil {
		err = decodeAt(file, offset+headerSize, &meta)
	}
	sound := header.ID == id && header.Kind == metaPage && meta.Checksum == sum.Sum64()
	if err == nil && (!sound || meta.Magic != boltMagic || meta.Version != boltVersion || meta.PageSize == 0) {
		err = errors.New("its first pages are not a database's")
	}
	return meta, err
}

func decodeAt(file io.ReaderAt, offset int64, value any) error {
	err := binary.Read(io.NewSectionReader(file, offset, int64(binary.Size(value))), binary.LittleEndian, value)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("it ends early")
	}
	return err
}

// claim fails for a page that is reached twice, as one in a cycle is.
func (p *pages) claim(id uint64) error {
	if id < 2 || id >= p.meta.Pages {
		return fmt.Errorf("there is no page %d", id)
	} else if p.used[id/8]&(1<<(id%8)) != 0 {
		return fmt.Errorf("page %d is used twice", id)
	}
	p.used[id/8] |= 1 << (id % 8)
	return nil
}

// open claims a page with its overflow, and returns all of that.
func (p *pages) open(id uint64) (header pageHeader, page *io.SectionReader, err error) {
	if err := p.claim(id); err != nil {
		return header, nil, err
	}
	size := int64(p.meta.PageSize)
	if err := decodeAt(p.file, int64(id)*size, &header); err != nil {
		return header, nil, err
	} else if header.ID != id {
		return header, nil, overwritten(id)
	}
	for i := range uint64(header.Overflow) {
		if err := p.claim(id + 1 + i); err != nil {
			return header, nil, err
		}
	}
	return header, io.NewSectionReader(p.file, int64(id)*size, (int64(header.Overflow)+1)*size), nil
}

func overwritten(id uint64) error { return fmt.Errorf("page %d has been overwritten", id) }

// claimFree keeps a page that is listed as free from being in the tree too. etcd seldom stores the list.
func (p *pages) claimFree() error {
	if p.meta.Freelist == noFreelist {
		return nil
	}
	header, page, err := p.open(p.meta.Freelist)
	if err != nil {
		return err
	} else if header.Kind != freelistPage {
		return overwritten(header.ID)
	}
	count, offset := uint64(header.Count), int64(headerSize)
	if count == longFreelist {
		err, offset = decodeAt(page, offset, &count), offset+8
	}
	for ; count > 0 && err == nil; count, offset = count-1, offset+8 {
		var id uint64
		if err = decodeAt(page, offset, &id); err == nil {
			err = p.claim(id)
		}
	}
	return err
}

// walkBucket takes a bucket's header, which a small bucket follows with its only page.
func (p *pages) walkBucket(stored []byte, visit func(key, value []byte) error) error {
	var bucket bucketHeader
	if err := decodeAt(bytes.NewReader(stored), 0, &bucket); err != nil {
		return err
	}
	entries := tree{pages: p, visit: visit}
	if bucket.Root != 0 {
		return entries.walk(bucket.Root, nil, 0)
	}
	var header pageHeader
	page := io.NewSectionReader(bytes.NewReader(stored), headerSize, int64(len(stored))-headerSize)
	if err := decodeAt(page, 0, &header); err != nil || header.Kind != leafPage {
		return errors.New("a bucket has been overwritten")
	}
	return entries.walkElements(header, page, nil, 0)
}

// tree is one bucket, or the list of buckets.
type tree struct {
	*pages
	// flags are those of every entry: etcd puts no bucket into another.
	flags uint32
	visit func(key, value []byte) error
	last  []byte
}

// walk goes through a page that begins with the key first, which is nil for a root.
func (t *tree) walk(id uint64, first []byte, depth int) error {
	header, page, err := t.open(id)
	if err != nil {
		return err
	}
	mayBeEmpty := depth == 0 && header.Kind == leafPage
	if (header.Kind != branchPage && header.Kind != leafPage) || (header.Count == 0 && !mayBeEmpty) || depth > maxDepth {
		return overwritten(id)
	}
	return t.walkElements(header, page, first, depth)
}

func (t *tree) walkElements(header pageHeader, page *io.SectionReader, first []byte, depth int) error {
	for i := range int64(header.Count) {
		found, err := readElement(header, page, i)
		switch {
		case err != nil:
		case bytes.Compare(found.key, t.last) <= 0 || (i == 0 && first != nil && !bytes.Equal(found.key, first)):
			err = fmt.Errorf("the keys of page %d are out of order", header.ID)
		case header.Kind == branchPage:
			err = t.walk(found.child, found.key, depth+1)
		case found.flags != t.flags:
			err = overwritten(header.ID)
		default:
			t.last, err = found.key, t.visit(found.key, found.value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// element has a child in a branch, and flags and a value in a leaf.
type element struct {
	key, value []byte
	flags      uint32
	child      uint64
}

func readElement(header pageHeader, page *io.SectionReader, i int64) (found element, err error) {
	var words [4]uint32
	at := headerSize * (i + 1)
	if err := decodeAt(page, at, &words); err != nil {
		return found, err
	}
	var distance, keySize, valueSize int64
	if header.Kind == branchPage {
		distance, keySize, found.child = int64(words[0]), int64(words[1]), uint64(words[3])<<32|uint64(words[2])
	} else {
		found.flags, distance, keySize, valueSize = words[0], int64(words[1]), int64(words[2]), int64(words[3])
	}
	if keySize > maxKeySize || valueSize > maxValueSize || at+distance+keySize+valueSize > page.Size() {
		return found, overwritten(header.ID)
	}
	both := make([]byte, keySize+valueSize)
	_, err = io.ReadFull(io.NewSectionReader(page, at+distance, keySize+valueSize), both)
	found.key, found.value = both[:keySize], both[keySize:]
	return found, err
}
