"""The text of a vault's records, for a load to search and hand over."""

import re
import threading
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from thoughtgraph.gates import Manifest, Unit
from thoughtgraph.gates.corpus import CodedUnit, Corpus
from thoughtgraph.gates.ranking import MOST_WORDS
from thoughtgraph.ledger import Database, Ledger, read_blob
from thoughtgraph.manifest.documents import Document
from thoughtgraph.manifest.section_index import Vocabulary
from thoughtgraph.text.query import words_of
from thoughtgraph.text.redact import REDACTED
from thoughtgraph.vault.format.frontmatter import body_of, split
from thoughtgraph.vault.storage import history
from thoughtgraph.vault.storage.history import Revised

_INFERENCE = re.compile(r"(?m)^assertion_origin: *['\"]?agent_inference")
# A vault this small is ranked whole. Of a larger one, the full-text index picks this many.
_MOST_RANKED = 200
_CANDIDATES = 20
# A word in this many records says little, and ranking them all would be slow.
_COMMON = 2000
_MOST_KEPT = 5000


@dataclass
class CodedRecords:
    """The revisions that loads have searched, by record and hash. It is kept in memory only."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    units: dict[tuple[str, str | None], CodedUnit] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


@dataclass(frozen=True)
class RecordTexts:
    """The latest revision of each record of one partition."""

    ledger: Ledger
    partition: str
    latest: Mapping[str, Revised]
    coded: CodedRecords

    def document(self, unit: Unit) -> Document:
        with self.ledger.read() as db:
            return _document(db, self.latest[unit.id])

    def corpus(self, manifest: Manifest, task: str, withheld: Container[str]) -> Corpus:
        with self.ledger.read() as db, self.coded.lock:
            names = self._candidates(db, manifest, task, withheld)
            units = [self._coded(db, self.latest[name]) for name in names]
        return Corpus(
            cache(self.coded.vocabulary.code),
            [unit for unit in units if unit.id not in withheld],
            [CodedUnit(*unit[:3]) for unit in units if unit.id in withheld],
            others=len(manifest.units) - len(units),
        )

    def _candidates(
        self, db: Database, manifest: Manifest, task: str, withheld: Container[str]
    ) -> list[str]:
        if len(manifest.units) <= _MOST_RANKED:
            return list(manifest.by_id)
        roots = list(dict.fromkeys(word.root for word in words_of(task)))[:MOST_WORDS]
        rare = [r for r in roots if db.count_matching(history.TEXT, [r], "any", _COMMON) < _COMMON]
        if not roots:
            return []
        sql, values = db.matching(history.TEXT, rare or roots, "any" if rare else "all")
        rows = db.rows(
            f"SELECT r.record FROM ({sql}) m CROSS JOIN records r"
            " WHERE r.id = m.id AND r.partition = ? ORDER BY m.score DESC, m.id LIMIT ?",
            *values,
            self.partition,
            _COMMON,
        )
        names = [name for (name,) in rows if name in manifest.by_id]
        # Withheld records are only named, and take no place from those that can be given.
        given = islice((name for name in names if name not in withheld), _CANDIDATES)
        return [*given, *(name for name in names[:_CANDIDATES] if name in withheld)]

    def _coded(self, db: Database, revised: Revised) -> CodedUnit:
        key, vocabulary = (revised.record, revised.hash), self.coded.vocabulary
        if key not in self.coded.units:
            if len(self.coded.units) >= _MOST_KEPT:
                self.coded.units.clear()
            self.coded.units[key] = CodedUnit(
                revised.record,
                vocabulary.encode("\n".join([revised.title, *revised.fields])),
                vocabulary.encode("\n".join(revised.labels)),
                vocabulary.text(_document(db, revised)),
            )
        return self.coded.units[key]


def _document(db: Database, revised: Revised) -> Document:
    """The record's body under its title. Its lines are numbered as in its file."""
    whole = read_blob(db, revised.hash or "").decode()
    body = body_of(whole)
    # The ledger masks a secret in a title, and the file is handed over as it is.
    title = split(whole)[0]["title"] if REDACTED in revised.title else revised.title
    text = body if title in body[:400] else f"# {title}\n{body}"
    if _INFERENCE.search(whole, 0, len(whole) - len(body)):
        text = f"(Inferred, not stated by anyone.)\n{text}"
    first_line = whole.count("\n") - text.count("\n") + 1
    return Document(text, revised.hash or "", revised.revision, first_line)
