// Command unpack fills the cache of $SLIPWAY_HOME with an image's files, as a first apply would.
// It spares the emulated guest that work.
package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"github.com/slipway/slipway/internal/image"
	"github.com/slipway/slipway/internal/operator/home"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "Usage: unpack IMAGE")
		os.Exit(2)
	}
	if err := unpack(context.Background(), os.Args[1]); err != nil {
		fmt.Fprintln(os.Stderr, "unpack:", err)
		os.Exit(1)
	}
}

func unpack(ctx context.Context, name string) error {
	store, err := image.Open(home.Find("").Images())
	if err != nil {
		return err
	}
	payload, err := store.Payload(ctx, name, runtime.GOARCH, nil)
	if err != nil {
		return err
	}
	return payload.Close()
}
