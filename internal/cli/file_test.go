package cli

import (
	"context"
	"errors"
	"io"
	"testing"
)

// The input must fail rather than end, or half a file would be imported as if it were whole.
func TestASilentPipeFailsWithItsContext(t *testing.T) {
	r, w := io.Pipe()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	file := inputFile{r, -1}.until(ctx)
	go func() {
		_, _ = io.WriteString(w, "url\n")
		cancel()
	}()
	if _, err := io.ReadAll(file); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
