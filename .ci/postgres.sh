# Sourced by .ci/run. Starts one throw-away PostgreSQL on loopback, in which every
# test package makes its databases, and removes it when the script ends.
pg_bin=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
pg_dir=$(mktemp -d)
pg_password=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
# Below the ports that pgtest picks for the servers that single tests start.
pg_port=$((6000 + RANDOM % 4000))

as_postgres() { (cd "$pg_dir" && runuser -u postgres -- "$pg_bin/$1" --pgdata=data "${@:2}" >/dev/null); }
trap 'as_postgres pg_ctl stop --mode=immediate || true; rm -rf "$pg_dir"' EXIT

echo "$pg_password" >"$pg_dir/password"
chown -R postgres "$pg_dir"
as_postgres initdb --username=hop --auth=md5 --pwfile=password --encoding=UTF8 --locale=C --no-sync
as_postgres pg_ctl start --log=log --options="-p $pg_port --listen_addresses=127.0.0.1 --unix_socket_directories= \
  --max_connections=600 --shared_buffers=128MB --fsync=off --full_page_writes=off --wal_level=minimal --max_wal_senders=0"
export HOP_TEST_POSTGRES="postgres://hop:$pg_password@127.0.0.1:$pg_port/postgres?sslmode=disable"
