package engine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
)

// tailLines is how much of the engine's output an error carries.
const tailLines = 15

// follow reads the output of a load or a build, giving each line to log if that
// is not nil. The engine reports failure there, not in the response's status.
func follow(output io.Reader, log func(string)) error {
	colours := regexp.MustCompile("\x1b\\[[0-9;]*m")
	bookkeeping := regexp.MustCompile(`^(?i:-+> |step \d|removing intermediate container )`)
	var tail []string
	emit := func(text string) {
		for line := range strings.FieldsFuncSeq(colours.ReplaceAllString(text, ""), func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			if !bookkeeping.MatchString(line) {
				tail = append(tail[max(len(tail)-tailLines+1, 0):], fmt.Sprintf("\n  %.200s", line))
			}
			if log != nil {
				log(line)
			}
		}
	}

	var unfinished string
	for decoder := json.NewDecoder(output); ; {
		// Old engines fill in only Error, and new ones only ErrorDetail.
		var message struct {
			Stream, Error string
			ErrorDetail   struct{ Message string }
		}
		err := decoder.Decode(&message)
		failure := cmp.Or(message.ErrorDetail.Message, message.Error)
		unfinished += message.Stream
		if err == nil && failure == "" {
			end := strings.LastIndexAny(unfinished, "\r\n") + 1
			emit(unfinished[:end])
			unfinished = unfinished[end:]
			continue
		}
		emit(unfinished)
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return fmt.Errorf("read the engine's output: %w", err)
		}
		// Engines quote the whole of a failed command, which hides the cause.
		failure = regexp.MustCompile(`(?s)'/bin/sh -c .*' |"RUN .*"`).ReplaceAllString(failure, "")
		return errors.New(strings.TrimSpace(failure) + strings.Join(tail, ""))
	}
}
