package store

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/bits"
	"slices"

	"github.com/axiomhq/hyperloglog"
)

// A sketch is a HyperLogLog of precision 14. Its stored form is the sorted
// marks of its visitors, three bytes each, or past maxMarks one byte for each
// register. Both merge in place, which the library's own encoding cannot: it
// builds a hash set for every small sketch that it reads.
const (
	sketchPrecision = 14
	sketchRegisters = 1 << sketchPrecision
	maxMarks        = 4096
	markBytes       = 3
	maxRank         = 31
)

// Mark is all that is kept of a visitor's hash, in MarkBits bits: a register
// (14), a rank (5), and the next 5 bits, which keep small counts nearly exact.
type Mark uint32

// MarkBits is how many low bits of a Mark are in use.
const MarkBits = 8 * markBytes

// NewMark returns the mark of a uniformly distributed hash.
func NewMark(hash uint64) Mark {
	rest := hash << sketchPrecision
	rank := min(bits.LeadingZeros64(rest)+1, maxRank)
	return Mark(hash>>(64-sketchPrecision)<<10 | uint64(rank)<<5 | rest<<rank>>59)
}

// Sketch estimates how many different visitors it was given. The zero value is empty.
type Sketch struct {
	marks []Mark
	// registers is empty until there are more than maxMarks different marks.
	registers []byte
}

// Add notes a visitor.
func (s *Sketch) Add(m Mark) {
	if len(s.registers) > 0 {
		register := &s.registers[m>>10]
		*register = max(*register, byte(m>>5&maxRank))
		return
	}
	s.marks = append(s.marks, m)
	if len(s.marks) >= maxMarks*3/2 {
		s.normalize()
	}
}

// Merge adds the visitors of a stored rollup.
func (s *Sketch) Merge(v *RollupView) { s.merge(v.sketch) }

func (s *Sketch) merge(packed []byte) {
	if len(packed) != sketchRegisters {
		for ; len(packed) > 0; packed = packed[markBytes:] {
			s.Add(Mark(packed[0])<<16 | Mark(packed[1])<<8 | Mark(packed[2]))
		}
		return
	}
	s.switchToRegisters()
	// Eight registers at a time. A rank is below 128, so the top bit of each
	// byte of the difference says which of the two is larger.
	const topBits, rankBits = 0x8080808080808080, maxRank * 0x0101010101010101
	ours, theirs := (*[sketchRegisters]byte)(s.registers), (*[sketchRegisters]byte)(packed)
	for i := 0; i <= sketchRegisters-8; i += 8 {
		a, b := binary.LittleEndian.Uint64(ours[i:]), binary.LittleEndian.Uint64(theirs[i:])&rankBits
		keep := ((a | topBits) - b) & topBits >> 7 * 0xff
		binary.LittleEndian.PutUint64(ours[i:], a&keep|b&^keep)
	}
}

// Estimate returns the number of different visitors.
func (s *Sketch) Estimate() uint64 {
	s.normalize()
	if len(s.registers) == 0 {
		return uint64(len(s.marks))
	}
	estimator := hyperloglog.NewNoSparse()
	for i, rank := range s.registers {
		if rank > 0 {
			estimator.InsertHash(uint64(i)<<(64-sketchPrecision) | 1<<(64-sketchPrecision-rank))
		}
	}
	return estimator.Estimate()
}

// normalize sorts the marks and drops repeats, so that the same visitors always
// give the same bytes.
func (s *Sketch) normalize() {
	slices.Sort(s.marks)
	s.marks = slices.Compact(s.marks)
	if len(s.marks) > maxMarks {
		s.switchToRegisters()
	}
}

func (s *Sketch) switchToRegisters() {
	if len(s.registers) > 0 {
		return
	}
	s.registers = append(s.registers, make([]byte, sketchRegisters)...)
	for _, m := range s.marks {
		s.Add(m)
	}
	s.marks = s.marks[:0]
}

// appendTo writes the sketch after its length.
func (s *Sketch) appendTo(dst []byte) []byte {
	s.normalize()
	dst = binary.AppendUvarint(dst, uint64(len(s.registers)+markBytes*len(s.marks)))
	for _, m := range s.marks {
		dst = append(dst, byte(m>>16), byte(m>>8), byte(m))
	}
	return append(dst, s.registers...)
}

func validSketch(packed []byte) bool {
	return len(packed) == sketchRegisters || len(packed)%markBytes == 0 && len(packed) <= maxMarks*markBytes
}

// Include adds the visitors of another sketch, which it does not change.
func (s *Sketch) Include(other *Sketch) {
	s.merge(other.registers)
	for _, m := range other.marks {
		s.Add(m)
	}
}

// MarshalJSON writes the stored form in base64.
func (s *Sketch) MarshalJSON() ([]byte, error) {
	packed, _, _ := cutSection(s.appendTo(nil))
	return json.Marshal(packed)
}

// UnmarshalJSON undoes MarshalJSON.
func (s *Sketch) UnmarshalJSON(text []byte) error {
	var packed []byte
	if err := json.Unmarshal(text, &packed); err != nil {
		return err
	}
	if !validSketch(packed) {
		return errors.New("the sketch of visitors is damaged")
	}
	*s = Sketch{}
	s.merge(packed)
	return nil
}
