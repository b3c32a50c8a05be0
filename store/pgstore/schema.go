package pgstore

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"hop/store"
)

// migrations returns the steps that build the schema. Their number is the
// format's version. Append to the list, and never edit a released step.
//
// Users' text is bytea, which sorts by bytes and holds NUL whatever the
// database's encoding and locale are.
func migrations() []string {
	return []string{`
create table hop.meta (
	format        integer not null,
	prune_round   bigint not null default 0,
	prune_horizon pg_snapshot not null default pg_current_snapshot(),
	pruned_at     timestamptz not null default now()
);
create unique index meta_single on hop.meta ((true));
insert into hop.meta (format) values (0);

create table hop.counter (next bigint not null);
create unique index counter_single on hop.counter ((true));
insert into hop.counter values (1);

-- packed is the link. The other columns, hop.codes and hop.tags derive from it.
create table hop.links (
	id       bigint primary key,
	url_hash bytea not null,
	status   text not null,
	domain   bytea not null,
	owner    bytea not null,
	search   bytea not null,
	packed   bytea not null
);
create index links_url on hop.links (url_hash, id);
create index links_owner on hop.links (owner, id);
create index links_domain on hop.links (domain, id) where domain <> '';
create index links_status on hop.links (status, id) where status <> 'active';

-- fold is null unless the code is an alias.
create table hop.codes (
	link   bigint not null,
	domain bytea not null,
	code   bytea not null,
	fold   bytea,
	primary key (code, domain)
);
create index codes_fold on hop.codes (fold, domain) where fold is not null;

create table hop.tags (
	link bigint not null,
	tag  bytea not null,
	primary key (link, tag)
);
create index tags_tag on hop.tags (tag, link);

create table hop.tallies (
	link   bigint primary key,
	clicks bigint not null,
	bots   bigint not null,
	spent  bigint not null
);
create index tallies_clicks on hop.tallies (clicks, link) where clicks > 0;

create table hop.rollups (
	link   bigint not null,
	slot   bigint not null,
	tier   smallint not null,
	packed bytea not null,
	primary key (link, tier, slot)
);

-- expires is in seconds since 1970.
create table hop.records (
	version bigint not null,
	expires bigint,
	kind    bytea not null,
	key     bytea not null,
	value   bytea not null,
	primary key (kind, key)
);
create index records_expires on hop.records (expires) where expires is not null;

create table hop.changes (
	xid    bigint not null default pg_current_xact_id()::text::bigint,
	origin bigint not null,
	entry  bytea not null,
	primary key (xid, origin)
);

create table hop.probe (padding bytea not null);
alter table hop.probe alter padding set storage external;
`, `
-- workspace is empty for a personal link.
alter table hop.links add workspace bytea not null default '';
create index links_workspace on hop.links (workspace, id) where workspace <> '';

-- A node of format 1 that is still running would take a token that is confined to
-- a workspace for one that is not. With this name it can read no record, and so no token.
alter table hop.records rename expires to expires_at;

-- Times are in seconds since 1970. In a row of format 1 these columns are null until
-- backfill.go reaches it. The new name keeps a node of format 1 from writing a link without them.
alter table hop.links rename search to search_text;
alter table hop.links add created_at bigint, add updated_at bigint, add starts_at bigint, add expires_at bigint,
	add max_clicks bigint, add terms bytea[];
create index links_unfilled on hop.links (id) where created_at is null;

-- The search index, which indexer.go builds.
create table hop.segments (first_id bigint primary key, last_id bigint not null);
create table hop.segment_pages (
	first_id bigint not null,
	page     smallint not null,
	data     bytea not null,
	primary key (first_id, page)
);
create table hop.changed_links (
	link    bigint not null,
	version bigint not null,
	purged  boolean not null,
	primary key (link, version)
);
alter table hop.meta add mark_up_to bigint not null default 0;

-- last_click is store.Bucket.LastClick, or null in a row that was last written in format 1.
alter table hop.rollups add last_click bigint;
`}
}

func checkFormat(format int) error {
	if known := len(migrations()); format > known {
		return fmt.Errorf("%w: the database has format %d, and this release knows up to %d; upgrade hop",
			store.ErrNewerFormat, format, known)
	}
	return nil
}

var errStandby = errors.New("the server is a standby, not the primary")

// prepare finds the primary and migrates it.
func prepare(ctx context.Context, d *database, create bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var errs []error
	for _, host := range d.hosts {
		conn, format, err := inspect(ctx, d, closeSocketsWith(ctx, host))
		if reply, ok := errors.AsType[*pgconn.PgError](err); ok && reply.Code == "3D000" {
			return fmt.Errorf("%w: %s; create it, or correct the URL", store.ErrNoStore, reply.Message)
		}
		if err != nil {
			errs = append(errs, err)
			continue
		}
		defer conn.Close(ctx)
		switch {
		case format == 0 && !create:
			return fmt.Errorf("%w in the database %q", store.ErrNoStore, host.ConnConfig.Database)
		case format >= len(migrations()):
			return checkFormat(format)
		}
		if err := migrate(ctx, conn, migrations()); err != nil {
			return fmt.Errorf("set up the schema \"hop\": %w", classify(err))
		}
		return nil
	}
	return unavailable(errors.Join(errs...))
}

// inspect connects to a host and returns its format, if it is the primary.
func inspect(ctx context.Context, d *database, host *pgxpool.Config) (*pgx.Conn, int, error) {
	ctx, cancel := context.WithTimeout(ctx, d.hostTimeout())
	defer cancel()
	conn, err := pgx.ConnectConfig(ctx, host.ConnConfig)
	if err != nil {
		return nil, 0, err
	}
	var standby bool
	if err := conn.QueryRow(ctx, `select pg_is_in_recovery()`).Scan(&standby); err != nil {
		return nil, 0, err
	}
	if standby {
		return nil, 0, errStandby
	}
	format, err := storedFormat(ctx, conn)
	return conn, format, err
}

// storedFormat returns 0 if there is no store.
func storedFormat(ctx context.Context, conn *pgx.Conn) (format int, err error) {
	var exists bool
	err = conn.QueryRow(ctx, `select exists (select from pg_tables where schemaname = 'hop' and tablename = 'meta')`).Scan(&exists)
	if err != nil || !exists {
		return 0, err
	}
	err = conn.QueryRow(ctx, `select format from hop.meta`).Scan(&format)
	return format, err
}

// migrate runs the missing steps in one transaction, under a lock that makes
// other nodes wait and then find nothing to do.
func migrate(ctx context.Context, conn *pgx.Conn, steps []string) error {
	return pgx.BeginTxFunc(ctx, conn, pgx.TxOptions{IsoLevel: pgx.ReadCommitted}, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `set local statement_timeout = 0; set local idle_in_transaction_session_timeout = '30s'`); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, `select pg_advisory_xact_lock($1)`, schemaLock); err != nil {
			return err
		}
		format, err := storedFormat(ctx, conn)
		if err != nil {
			return err
		}
		if format >= len(steps) {
			return checkFormat(format)
		}
		// "if not exists" would demand the right to create it even when it does.
		_, err = tx.Exec(ctx, `do $$ begin
			if not exists (select from pg_namespace where nspname = 'hop') then create schema hop; end if;
		end $$`)
		if err != nil {
			return err
		}
		for _, step := range steps[format:] {
			if _, err := tx.Exec(ctx, step); err != nil {
				return err
			}
		}
		_, err = tx.Exec(ctx, `update hop.meta set format = $1`, len(steps))
		return err
	})
}
