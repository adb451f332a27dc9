package archive

import (
	"archive/tar"
	"bufio"
	"bytes"
	"cmp"
	"crypto"
	"encoding/base64"
	"errors"
	"fmt"
	"io"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"

	"github.com/slipway/slipway/internal/image"
)

// The signature is an archive's last member, and covers every byte before it. It has a fixed size,
// so it is found without parsing anything that is not yet trusted.
const (
	signatureFile = "slipway-archive.sig"
	signatureSize = 4 * blockSize
	endingSize    = blockSize + signatureSize + 2*blockSize
)

var (
	errUnsigned  = errors.New("it has no signature, or is cut short; ask for an archive that was saved with --sign")
	errSignature = errors.New("its signature does not match: it has been changed, or was signed with another key")
)

// ParsePrivateKey reads a key of cosign's, or one in PKCS #8. It asks for the password only if the key is encrypted.
func ParsePrivateKey(text []byte, password func() ([]byte, error)) (signature.Signer, error) {
	key, err := cryptoutils.UnmarshalPEMToPrivateKey(text, func(bool) ([]byte, error) {
		given, err := password()
		return append([]byte{}, given...), err // to the library, nil means that the key is not encrypted
	})
	if err != nil {
		return nil, err
	}
	return signature.LoadSigner(key, crypto.SHA256)
}

// ParsePublicKey reads a key such as cosign.pub.
func ParsePublicKey(text []byte) (signature.Verifier, error) {
	key, err := cryptoutils.UnmarshalPEMToPublicKey(text)
	if err != nil {
		return nil, err
	}
	return signature.LoadVerifier(key, crypto.SHA256)
}

// statement is what gets signed. Its first word keeps a signature of anything else from passing for an archive's.
func statement(signed v1.Hash) io.Reader {
	return bytes.NewBufferString("slipway-archive " + signed.String() + "\n")
}

// ending returns the last endingSize bytes of a signed archive.
func ending(signed []byte) ([]byte, error) {
	content := base64.StdEncoding.AppendEncode(nil, signed)
	if len(content) > signatureSize {
		return nil, errors.New("the key is too long")
	}
	var out bytes.Buffer
	files := tar.NewWriter(&out)
	if err := begin(files, signatureFile, signatureSize); err != nil {
		return nil, err
	}
	_, err := files.Write(append(content, bytes.Repeat([]byte("\n"), signatureSize-len(content))...))
	err = errors.Join(err, files.Close())
	return out.Bytes(), err
}

func writeSignature(out io.Writer, key signature.Signer, of v1.Hash) error {
	signed, err := key.SignMessage(statement(of))
	if err == nil {
		signed, err = ending(signed)
	}
	if err != nil {
		return fmt.Errorf("sign the archive: %w", err)
	}
	_, err = out.Write(signed)
	return err
}

// Verified returns an archive uncompressed, and ends in an error unless key has signed all of it. Close the result.
func Verified(in io.Reader, key signature.Verifier) (io.ReadCloser, error) {
	plain, err := image.Decompress(bufio.NewReaderSize(in, bufferSize))
	if err != nil {
		return nil, explainRead(err)
	}
	return &verified{ReadCloser: plain, key: key, before: image.NewDigester()}, nil
}

type verified struct {
	io.ReadCloser
	key signature.Verifier
	// last has the latest endingSize bytes, and before has seen the others.
	last   []byte
	before *image.Digester
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.ReadCloser.Read(p)
	v.last = append(v.last, p[:n]...)
	if excess := len(v.last) - endingSize; excess > 0 {
		_, _ = v.before.Write(v.last[:excess]) // hashing cannot fail
		v.last = append(v.last[:0], v.last[excess:]...)
	}
	switch {
	case errors.Is(err, io.EOF):
		err = cmp.Or(v.check(), err)
	case err != nil:
		// Not wrapped, since a decompressor that reads from here may take a short read for a clean end.
		err = fmt.Errorf("%w (%s)", errUnsigned, err.Error())
	}
	return n, err
}

func (v *verified) check() error {
	if len(v.last) < endingSize || !bytes.HasPrefix(v.last, []byte(signatureFile)) {
		return errUnsigned
	}
	signed, err := base64.StdEncoding.AppendDecode(nil, v.last[blockSize:blockSize+signatureSize])
	if err != nil {
		return errSignature
	}
	if want, err := ending(signed); err != nil || !bytes.Equal(want, v.last) {
		return errSignature
	}
	if v.key.VerifySignature(bytes.NewReader(signed), statement(v.before.Digest())) != nil {
		return errSignature
	}
	return nil
}
