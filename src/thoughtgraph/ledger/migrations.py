"""The schema. A released migration is never edited; a change is a new one at the end.

`{id}` and `{bytes}` stand for the column types that differ between databases, `{by_key}` for
keeping a table's rows in its primary key, and `{text_index NAME}` for a full-text index. Any
projection may have such an index: `Database.index_text` fills it, and `matching` searches it. Of
its three columns (title, labels, body), leave empty those that you do not need.

PostgreSQL refuses a row of an index past 2,704 bytes, so index only text of a bounded length.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping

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
            pending TEXT,
            facts TEXT,
            shared INTEGER NOT NULL,
            origin BIGINT
        )""",
        "CREATE INDEX entries_in_order ON entries (session, rank)",
        "CREATE UNIQUE INDEX entries_by_ref ON entries (ref, session)",
        "CREATE INDEX entries_by_kind ON entries (kind, at) WHERE kind <> 'step'",
        "CREATE INDEX entries_pending ON entries (pending, session) WHERE pending IS NOT NULL",
        "CREATE INDEX entries_guided ON entries (at) WHERE guide IS NOT NULL",
        "CREATE INDEX entries_by_asker ON entries (asked_by) WHERE asked_by IS NOT NULL",
        """CREATE TABLE touches (
            name TEXT,
            kind TEXT,
            entry BIGINT,
            place TEXT,
            action TEXT,
            version TEXT NOT NULL,
            PRIMARY KEY (name, kind, entry, place, action)
        ) {by_key}""",
        # Spans that name no session, by their events' keys. `session` is an ancestor's.
        """CREATE TABLE spans (
            span {bytes} PRIMARY KEY,
            parent {bytes},
            session TEXT,
            entry BIGINT
        ) {by_key}""",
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
        """CREATE TABLE forgotten (
            session TEXT,
            seq BIGINT,
            kinds TEXT NOT NULL,
            until BIGINT NOT NULL,
            PRIMARY KEY (session, seq)
        )""",
        """CREATE TABLE tokens (
            id TEXT PRIMARY KEY,
            digest TEXT NOT NULL UNIQUE,
            created BIGINT NOT NULL,
            revoked BIGINT,
            holder TEXT NOT NULL
        )""",
        # For queries. The whole decision, as it now stands, is in `decision_records`.
        """CREATE TABLE decisions (
            seq {id} PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            request TEXT,
            changed BIGINT NOT NULL,
            at BIGINT NOT NULL,
            agent TEXT NOT NULL,
            category TEXT NOT NULL,
            stakes TEXT NOT NULL,
            confidence DOUBLE PRECISION NOT NULL,
            status TEXT NOT NULL,
            outcome TEXT,
            reviewed BIGINT,
            review_by TEXT,
            project TEXT,
            feature TEXT,
            pr BIGINT,
            pattern TEXT,
            blocked INTEGER NOT NULL,
            reasons TEXT NOT NULL,
            workflow TEXT NOT NULL
        )""",
        "CREATE INDEX decisions_by_time ON decisions (at)",
        "CREATE INDEX decisions_by_change ON decisions (changed)",
        "CREATE INDEX decisions_by_request ON decisions (request) WHERE request IS NOT NULL",
        "CREATE INDEX decisions_by_review ON decisions (reviewed) WHERE reviewed IS NOT NULL",
        "CREATE TABLE decision_records (seq {id} PRIMARY KEY, record TEXT NOT NULL)",
        "CREATE TABLE decision_tags (seq BIGINT NOT NULL, tag TEXT NOT NULL)",
        "CREATE INDEX tags_by_decision ON decision_tags (seq)",
        """CREATE TABLE decision_links (
            source TEXT,
            target TEXT,
            type TEXT,
            weight DOUBLE PRECISION NOT NULL,
            at BIGINT NOT NULL,
            agent TEXT NOT NULL,
            context TEXT,
            PRIMARY KEY (source, target, type)
        )""",
        "CREATE INDEX decision_links_by_target ON decision_links (target)",
        "{text_index decision_text}",
        # A cache, filled by the semantic extra. `changed` is the decision's, when it was made.
        """CREATE TABLE embeddings (
            seq {id} PRIMARY KEY,
            changed BIGINT NOT NULL,
            model TEXT NOT NULL,
            vector {bytes} NOT NULL
        )""",
        """CREATE TABLE revisions (
            seq {id} PRIMARY KEY,
            partition TEXT NOT NULL,
            record TEXT NOT NULL,
            revision BIGINT NOT NULL,
            at BIGINT NOT NULL
        )""",
        "CREATE INDEX revisions_by_partition ON revisions (partition, seq)",
        "CREATE INDEX revisions_by_record ON revisions (record, partition, seq)",
        # The latest of each record. Its `id` is also its row in the text index.
        """CREATE TABLE records (
            id {id} PRIMARY KEY,
            partition TEXT NOT NULL,
            record TEXT NOT NULL,
            seq BIGINT NOT NULL,
            revision BIGINT NOT NULL,
            hash TEXT,
            path TEXT NOT NULL,
            tombstone TEXT,
            successor TEXT,
            writer TEXT,
            UNIQUE (record, partition)
        )""",
        "{text_index record_text}",
        """CREATE TABLE publications (
            seq {id} PRIMARY KEY, partition TEXT NOT NULL, request TEXT NOT NULL, source TEXT
        )""",
        "CREATE INDEX publications_by_request ON publications (request, partition)",
        "CREATE INDEX publications_by_source ON publications (source) WHERE source IS NOT NULL",
        # Only which events these are. There are few, and they are read whole.
        "CREATE TABLE vault_registry (seq {id} PRIMARY KEY)",
        "CREATE TABLE vault_runs (seq {id} PRIMARY KEY)",
    ),
    (
        # The version of the code that derived each group of tables. See `versions.py`.
        "CREATE TABLE projections (name TEXT PRIMARY KEY, version INTEGER NOT NULL)",
        """INSERT INTO projections (name, version) VALUES ('decisions', 1), ('erasures', 1),
            ('timeline', 1), ('tokens', 1), ('usage', 1), ('vault_history', 1),
            ('vault_registry', 1)""",
        "CREATE INDEX events_by_session ON events (session)",
        """CREATE INDEX events_changing_decisions ON events (seq)
            WHERE kind IN ('decision_amended', 'decision_linked')""",
        "CREATE INDEX events_dismissing ON events (seq) WHERE kind = 'dismissal'",
        # The sessions that an event bore on without naming them. See `timeline/forget.py`.
        "CREATE TABLE session_ties (session TEXT, seq BIGINT, PRIMARY KEY (session, seq)) {by_key}",
        "CREATE INDEX session_ties_by_event ON session_ties (seq)",
        "CREATE INDEX touches_by_entry ON touches (entry)",
        # For pairing the reports that have no id. See `timeline/duplicates.py`.
        """CREATE INDEX entries_begun ON entries (session, kind, rank)
            WHERE coalesce(ref, '') = '' AND status = 'unknown'""",
        "CREATE INDEX entries_by_text ON entries (session, substr(text, length(text) - 11), at)",
        # One row: the schema that the ledger had before this migration, or 0 for a new ledger.
        "CREATE TABLE origin (first_schema INTEGER NOT NULL)",
        "INSERT INTO origin (first_schema) VALUES ({previous})",
        # Leads from an entry's ref to the events that hold its texts, edits and links.
        """CREATE TABLE texts (
            id {id} PRIMARY KEY,
            session TEXT,
            ref TEXT,
            role TEXT NOT NULL,
            owner TEXT,
            digest TEXT
        )""",
        "CREATE INDEX texts_by_ref ON texts (ref)",
        "CREATE INDEX texts_by_digest ON texts (digest) WHERE digest IS NOT NULL",
        # The tokens of each reply of a model.
        """CREATE TABLE replies (
            session TEXT,
            reply BIGINT,
            model TEXT,
            at BIGINT NOT NULL,
            input BIGINT NOT NULL,
            output BIGINT NOT NULL,
            cache_read BIGINT NOT NULL,
            cache_write BIGINT NOT NULL,
            cost DOUBLE PRECISION,
            PRIMARY KEY (session, reply)
        ) {by_key}""",
        "{text_index history_text}",
        # `name` is the file's last name in lower case. The lines are in the event.
        """CREATE TABLE edits (
            seq {id} PRIMARY KEY,
            at BIGINT NOT NULL,
            session TEXT,
            call_id TEXT,
            owner TEXT,
            method TEXT NOT NULL,
            name TEXT NOT NULL,
            path TEXT NOT NULL
        )""",
        "CREATE INDEX edits_by_name ON edits (name)",
        "CREATE INDEX edits_by_session ON edits (session)",
        "CREATE TABLE edit_lines (hash INTEGER, edit BIGINT, PRIMARY KEY (hash, edit)) {by_key}",
        """CREATE TABLE checkouts (
            seq {id} PRIMARY KEY,
            session TEXT NOT NULL,
            at BIGINT NOT NULL,
            folder TEXT NOT NULL,
            branch TEXT,
            remote TEXT
        )""",
        "CREATE INDEX checkouts_by_session ON checkouts (session)",
        # Remotes, commits and blobs that a session saw: the evidence of its repository.
        """CREATE TABLE repository_clues (
            seq BIGINT NOT NULL,
            session TEXT NOT NULL,
            at BIGINT NOT NULL,
            kind TEXT NOT NULL,
            value TEXT NOT NULL,
            path TEXT
        )""",
        "CREATE INDEX repository_clues_by_session ON repository_clues (session)",
        """CREATE TABLE session_roots (
            seq BIGINT NOT NULL,
            session TEXT,
            position INTEGER,
            folder TEXT NOT NULL,
            repository TEXT NOT NULL,
            name TEXT NOT NULL,
            method TEXT NOT NULL,
            remote TEXT,
            root_commit TEXT,
            clone TEXT,
            branch TEXT,
            PRIMARY KEY (session, position)
        )""",
        # How far sessions have been compared with the disk and with each clone. Not derived, and
        # losing a row costs only a second comparison.
        """CREATE TABLE repository_progress (
            place TEXT PRIMARY KEY, seq BIGINT NOT NULL, head TEXT, at BIGINT NOT NULL
        )""",
        "{text_index choice_text}",
        # The confidence that was held before the outcome was known, which calibration judges.
        "ALTER TABLE decisions ADD COLUMN forecast DOUBLE PRECISION",
        """CREATE TABLE breaker_resets (
            seq {id} PRIMARY KEY, scope TEXT NOT NULL, at BIGINT NOT NULL, change TEXT NOT NULL
        )""",
    ),
)

_SCHEMA = "\n".join(statement for migration in MIGRATIONS for statement in migration)
TEXT_INDEXES: tuple[str, ...] = tuple(re.findall(r"\{text_index (\w+)", _SCHEMA))
TABLES: tuple[str, ...] = (*re.findall(r"CREATE TABLE (\w+)", _SCHEMA), *TEXT_INDEXES)


def statements(
    version: int, types: Mapping[str, str], text_index: Callable[[str], Iterable[str]]
) -> Iterator[str]:
    """What brings a database of that version up to date."""
    for migration in MIGRATIONS[version:]:
        for statement in migration:
            if statement.startswith("{text_index "):
                yield from text_index(statement[12:-1])
            else:
                yield statement.format(**types, previous=version)
