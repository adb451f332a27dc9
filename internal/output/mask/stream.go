package mask

// narrowestWrap is the width from which the word at the end of a line may well be wrapped base64.
const narrowestWrap = 16

// Stream masks lines as they come. A line that may end in the start of an encoded secret waits for the next.
type Stream struct {
	masker *Masker
	handle func(line string)
	// open are the lines in which such a secret may have started. The first few may have been sent.
	open []*line
	sent int
}

// Stream returns a Stream that passes each masked line to handle.
func (m *Masker) Stream(handle func(line string)) *Stream { return &Stream{masker: m, handle: handle} }

// Line takes a line without its line break.
func (s *Stream) Line(text string) {
	added := split(text)
	s.open = append(s.open, added)
	if len(added.words) == 0 {
		s.Flush()
		return
	}
	last := added.words[len(added.words)-1]
	settled, ready := len(s.open), len(s.open)
	for _, j := range unwrap(s.open) {
		s.masker.encoded.mark(j)
		if begun := s.masker.encoded.unfinished(j.text); begun > 0 {
			first := j.pieces[j.pieceAt(len(j.text)-begun)].line
			settled = min(settled, first)
			// Ordinary lines often end in a letter or two that fit, and the next may be minutes away.
			if begun >= shortestEncoded || last.to-last.from >= narrowestWrap {
				ready = min(ready, first)
			}
		}
	}
	s.send(ready)
	s.open, s.sent = s.open[settled:], s.sent-settled
}

// Flush passes on the lines that wait.
func (s *Stream) Flush() {
	s.send(len(s.open))
	s.open, s.sent = nil, 0
}

func (s *Stream) send(upTo int) {
	for ; s.sent < upTo; s.sent++ {
		s.handle(s.masker.show(s.open[s.sent]))
	}
}
