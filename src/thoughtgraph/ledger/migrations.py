"""The schema. A released migration is never edited; a change is a new one at the end.

`{id}` and `{bytes}` stand for the column types that differ between databases.
"""

MIGRATIONS: tuple[tuple[str, ...], ...] = (
    (
        # `digest` is set only where `salt` and `body` have been erased.
        """CREATE TABLE events (
            seq {id} PRIMARY KEY,
            kind TEXT NOT NULL,
            at BIGINT NOT NULL,
            recorded BIGINT NOT NULL,
            agent TEXT,
            source TEXT NOT NULL,
            session TEXT,
            call_id TEXT,
            basis TEXT NOT NULL,
            key {bytes} NOT NULL UNIQUE,
            salt {bytes},
            digest {bytes},
            hash {bytes} NOT NULL,
            body TEXT
        )""",
        "CREATE TABLE blobs (hash TEXT PRIMARY KEY, content {bytes} NOT NULL)",
        # How far each imported file has been read. Losing a row costs only a second reading.
        "CREATE TABLE bookmarks (file TEXT PRIMARY KEY, state TEXT NOT NULL)",
        # The tables from here on are derived. A row's id is the `seq` of the event that made it.
        """CREATE TABLE sessions (
            id {id} PRIMARY KEY,
            name TEXT NOT NULL UNIQUE,
            agent TEXT,
            project TEXT,
            model TEXT,
            title TEXT,
            title_rank INTEGER NOT NULL,
            sources TEXT NOT NULL,
            announced BIGINT,
            started BIGINT NOT NULL,
            latest BIGINT NOT NULL,
            steps BIGINT NOT NULL,
            failed BIGINT NOT NULL,
            traces BIGINT NOT NULL,
            shares INTEGER NOT NULL,
            decisions BIGINT NOT NULL,
            prompts BIGINT NOT NULL,
            stated_turns BIGINT,
            stated_calls BIGINT,
            owner TEXT
        )""",
        "CREATE INDEX sessions_by_start ON sessions (started)",
        """CREATE TABLE entries (
            id {id} PRIMARY KEY,
            session BIGINT NOT NULL,
            kind TEXT NOT NULL,
            ref TEXT,
            rank BIGINT NOT NULL,
            at BIGINT NOT NULL,
            sources TEXT NOT NULL,
            text TEXT NOT NULL,
            subagent TEXT,
            tool TEXT,
            status TEXT,
            guide TEXT,
            spawned TEXT,
            asked_by TEXT,
            facts TEXT,
            shared INTEGER NOT NULL,
            origin BIGINT
        )""",
        "CREATE INDEX entries_in_order ON entries (session, rank)",
        "CREATE UNIQUE INDEX entries_by_ref ON entries (ref, session)",
        "CREATE INDEX entries_by_kind ON entries (kind, at) WHERE kind <> 'step'",
        "CREATE INDEX entries_guided ON entries (at) WHERE guide IS NOT NULL",
        "CREATE INDEX entries_by_asker ON entries (asked_by) WHERE asked_by IS NOT NULL",
        # Spans are named by trace id and span id together. `session` is their own or an ancestor's.
        """CREATE TABLE spans (
            span {bytes} PRIMARY KEY,
            parent {bytes},
            session TEXT,
            entry BIGINT
        )""",
        "CREATE INDEX spans_without_session ON spans (parent) WHERE session IS NULL",
        """CREATE TABLE usage (
            id {id} PRIMARY KEY,
            at BIGINT NOT NULL,
            type TEXT NOT NULL,
            project TEXT,
            session TEXT,
            unit TEXT,
            query TEXT,
            results BIGINT,
            tokens BIGINT
        )""",
        "CREATE INDEX usage_by_time ON usage (at)",
        """CREATE TABLE tokens (
            id TEXT PRIMARY KEY,
            digest TEXT NOT NULL UNIQUE,
            created BIGINT NOT NULL,
            revoked BIGINT,
            holder TEXT NOT NULL
        )""",
    ),
)
