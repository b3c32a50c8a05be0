package redirect

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"time"

	"hop/store"
)

// On a double click the browser drops the answer to the first submit of a form,
// and shows the answer to the second. So the first submit leaves a receipt in the
// store, and a repeat that finds it is let through without spending or counting.

const (
	// receiptLife is how long a repeat is let through. Repeats do not extend it.
	receiptLife = time.Minute
	// receiptPoll is how often a repeat looks whether the first submit has spent its click.
	receiptPoll = 20 * time.Millisecond
	// shortKeyDigits of a submission's hash make its receipt's key, on a link with no click limit.
	// That bounds what anyone can make hop store to 4,096 receipts for each link.
	shortKeyDigits = 3
)

// submission identifies one visitor's copy of a link's form. It is the zero value
// for a request without a ticket, which cannot be told from another visitor's.
type submission struct {
	link store.LinkID
	// hash covers the ticket, which is not stored, so it reveals no address.
	hash string
}

func newSubmission(link store.LinkID, ticket string, addr netip.Addr, userAgent []byte) submission {
	if ticket == "" {
		return submission{}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %s %q", ticket, addr, userAgent))
	return submission{link: link, hash: fmt.Sprintf("%x", sum[:16])}
}

func (s submission) known() bool { return s.hash != "" }

func (s submission) key() string { return s.link.String() + "/" + s.hash }

// admission says whether a visitor gets through a guarded link.
type admission int

const (
	// noClicksLeft keeps the visitor out.
	noClicksLeft admission = iota
	firstVisit
	// repeatVisit gets through, and is not counted.
	repeatVisit
)

type receipt struct {
	Hash string `json:"hash"`
	// Pending is set while the first submit is spending its click.
	Pending bool `json:"pending,omitempty"`
}

var receiptTable = store.Table[receipt]{Kind: "visit-receipt"}

// receipts recognises the repeats of submissions, on any node.
type receipts struct {
	store store.Store
	now   func() time.Time
}

// has reports whether spendOnce has spent a click for the submission, or is about to.
func (r receipts) has(ctx context.Context, sent submission) (bool, error) {
	if !sent.known() {
		return false, nil
	}
	row, err := receiptTable.Get(ctx, r.store, sent.key())
	if err != nil {
		return false, fmt.Errorf("reading a form's receipt: %w", err)
	}
	return row.Live(r.now()), nil
}

// admitUnlimited admits a submission to a link with no limit. Only a count is at stake, so
// the visitor gets through even if the store fails.
func (r receipts) admitUnlimited(ctx context.Context, sent submission) admission {
	if !sent.known() {
		return firstVisit
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	key := submission{sent.link, sent.hash[:shortKeyDigits]}.key()
	_, claimed, err := r.claim(ctx, key, receipt{Hash: sent.hash}, receiptLife)
	if err != nil || claimed {
		return firstVisit
	}
	return repeatVisit
}

// spendOnce calls spend, unless an earlier copy of the submission has spent a
// click. If an earlier copy is still trying, spendOnce waits for its result.
// ctx must end within spendTimeout.
func (r receipts) spendOnce(ctx context.Context, sent submission, spend func() (bool, error)) (admission, error) {
	if !sent.known() {
		return admissionAfter(spend())
	}
	for {
		// A pending receipt expires, in case the process that wrote it dies.
		row, claimed, err := r.claim(ctx, sent.key(), receipt{Hash: sent.hash, Pending: true}, spendTimeout)
		switch {
		case err != nil:
			return noClicksLeft, fmt.Errorf("storing a form's receipt: %w", err)
		case claimed:
			spent, err := spend()
			r.settle(ctx, row, spent)
			return admissionAfter(spent, err)
		case !row.Value.Pending:
			return repeatVisit, nil
		}
		select {
		case <-time.After(receiptPoll):
		case <-ctx.Done():
			return noClicksLeft, fmt.Errorf("waiting for a form's first submit: %w", ctx.Err())
		}
	}
}

func admissionAfter(spent bool, err error) (admission, error) {
	switch {
	case err != nil:
		return noClicksLeft, fmt.Errorf("spending a click: %w", err)
	case spent:
		return firstVisit, nil
	}
	return noClicksLeft, nil
}

// claim stores a receipt, unless a live one for the same submission is there.
// It returns the row that is stored.
func (r receipts) claim(ctx context.Context, key string, value receipt, life time.Duration) (
	row store.Row[receipt], claimed bool, err error,
) {
	err = store.Retry(ctx, func() error {
		row, err = receiptTable.Get(ctx, r.store, key)
		if err != nil || row.Live(r.now()) && row.Value.Hash == value.Hash {
			return err
		}
		row.Value, row.Expires = value, r.now().Add(life)
		write := receiptTable.Put(row)
		row.Version = write.Version
		err = r.commit(ctx, write)
		claimed = err == nil
		return err
	})
	return row, claimed, err
}

// settle confirms or removes a pending receipt. If that fails the receipt expires,
// and a repeat then counts as another visitor: the limit is never exceeded.
func (r receipts) settle(ctx context.Context, row store.Row[receipt], spent bool) {
	write := receiptTable.Delete(row)
	if spent {
		row.Value.Pending = false
		row.Expires = r.now().Add(receiptLife)
		write = receiptTable.Put(row)
	}
	_ = r.commit(ctx, write)
}

func (r receipts) commit(ctx context.Context, write store.RecordWrite) error {
	return r.store.Commit(ctx, store.Change{Records: []store.RecordWrite{write}})
}
