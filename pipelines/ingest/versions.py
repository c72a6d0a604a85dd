"""Which documents go (rules 2, 3, 4 and 8), and which version of each other stands.

From `holdings`, these statements leave the table `ledger`: the new rows for all that were `touched`.
"""

# A record that its input has dropped is replaced by a new one with its id, if no other record has that id.
# Otherwise both must lie in one gap between kept records, or a sliding feed would replace its past.
_REPLACED = """
CREATE TABLE replaced AS
WITH pairs AS (
    SELECT kept.*, if(id IS NULL AND is_repeated, NULL, original) AS anchor
    FROM kept JOIN records USING (record)
), anchors AS (
    SELECT record, anchor, true AS is_kept FROM pairs UNION ALL SELECT original, anchor, true FROM pairs
), sides AS (
    SELECT *, greatest(source, own) AS arrival,
        id IS NOT NULL AND count(*) OVER (PARTITION BY source, id) = 1 AS is_only,
        last_value(anchor IGNORE NULLS) OVER (PARTITION BY source, was_held ORDER BY record) AS gap_start,
        last_value(anchor IGNORE NULLS) OVER (PARTITION BY source, was_held ORDER BY record DESC) AS gap_stop
    FROM holdings LEFT JOIN anchors USING (record) WHERE own IS NOT NULL)
SELECT record FROM sides WHERE is_kept IS NULL AND (is_arrival OR is_previous)
WINDOW same_id AS (PARTITION BY arrival, id),
    same_gap AS (PARTITION BY arrival, id, gap_start, gap_stop, was_held)
QUALIFY is_previous AND (
    (is_only AND bool_or(is_arrival AND is_only) OVER same_id)
    OR (was_held AND (is_reinterpreted OR sum(if(is_arrival, 1, -1)) OVER same_gap >= 0)));
"""

_REMOVALS = """
CREATE TABLE removals AS
SELECT doc, CASE
    WHEN bool_or(content IN (FROM erased)) THEN 'erased'
    WHEN NOT bool_or(is_held) AND bool_or(record IN (FROM replaced)) THEN 'replaced'
    WHEN bool_and(NOT is_held AND is_prunable) THEN 'pruned'
    WHEN bool_or(shard IN (FROM lost)) AND NOT bool_or(is_arrival AND hash = content) THEN 'lost'
    END AS cause
FROM holdings GROUP BY doc HAVING cause IS NOT NULL;

-- A replaced record that has just arrived in another input still vouches for its stored rows.
CREATE VIEW surviving AS FROM holdings ANTI JOIN removals USING (doc)
WHERE record NOT IN (FROM replaced) OR (doc, fields) IN (SELECT (doc, fields) FROM holdings WHERE is_arrival);
"""

_AS_THEY_ARE = "CREATE VIEW remaining AS FROM surviving;"

# An id's latest text stands for all of its records, under the key that it has, if it has one.
_ONE_FOR_EACH_ID = """
CREATE TABLE remaining AS
WITH candidates AS (
    SELECT *, first_value(content) OVER (PARTITION BY id
        ORDER BY run DESC, name DESC, piece DESC, position DESC, record DESC) AS latest
    FROM surviving WHERE id IS NOT NULL AND hash = content
), winners AS (
    SELECT id, doc, content FROM candidates WHERE content = latest
    QUALIFY row_number() OVER (PARTITION BY id ORDER BY is_arrival, run DESC, name DESC, record DESC) = 1)
SELECT r.* REPLACE (coalesce(w.doc, r.doc) AS doc, coalesce(w.content, r.content) AS content,
    r.is_current AND (is_arrival OR r.doc = coalesce(w.doc, r.doc)) AS is_current)
FROM surviving r LEFT JOIN winners w USING (id);

INSERT INTO removals SELECT DISTINCT doc, 'replaced' FROM surviving ANTI JOIN remaining USING (doc);
"""

# The latest fields stand. If no table has them under the document's key, the record goes to a late shard,
# which is named after its staged one, to be annotated there.
_DOCUMENTS = """
CREATE TABLE documents AS
WITH versions AS (
    SELECT *, first_value(fields) OVER (PARTITION BY doc
        ORDER BY is_news DESC, is_current AND NOT is_arrival DESC, record DESC) AS latest
    FROM remaining WHERE hash = content AND (is_arrival OR is_current)
), chosen AS (
    FROM versions WHERE fields = latest
    QUALIFY row_number() OVER (PARTITION BY doc ORDER BY is_arrival, NOT is_current, record) = 1
), keyed AS (
    SELECT first.doc, first.shard AS old_shard, first.is_arrival AS is_new, chosen.fields,
        if(chosen.is_arrival, chosen.shard, NULL) AS staged_shard, chosen.doc_key AS staged_key,
        chosen.is_current, if(is_new, staged_key, first.doc_key) AS wanted_key
    FROM (SELECT record AS doc, shard, doc_key, is_arrival FROM records) first
    SEMI JOIN remaining USING (doc) LEFT JOIN chosen USING (doc)
), settled AS (
    SELECT *, is_new AND (wanted_key IN (SELECT doc_key FROM records WHERE NOT is_arrival)
        OR row_number() OVER (PARTITION BY wanted_key ORDER BY doc) > 1) AS is_taken
    FROM keyed)
SELECT doc, fields, is_new,
    staged_shard IS NOT NULL AND (is_taken OR NOT is_current OR NOT is_new) AS is_late,
    if(is_late, staged_key, NULL) AS staged_key,
    if(is_late, staged_shard || '{late}', coalesce(staged_shard, old_shard)) AS shard,
    if(is_taken, printf('%s-%x.%x', wanted_key, {run}, doc), wanted_key) AS doc_key
FROM settled;
"""

# A row that is no longer held stays only while it is all that tells of its document, or of its fields.
# A reject goes when its input is mended, or when the same one is found elsewhere.
_LEDGER = """
CREATE TABLE old_ledger AS
SELECT * EXCLUDE (source, hash, ordinal, record, doc)
FROM touched JOIN (SELECT source, name FROM sources) USING (source);

CREATE TABLE ledger AS
WITH placed AS (
    SELECT d.shard, d.doc_key, staged_key, holder AS input, piece, position, run, id, content,
        nullif(hash, content) AS superseded, r.fields, false AS is_reject, is_held, doc, record, r.name,
        coalesce(hash = content AND r.fields = d.fields, false) AS is_current,
        r.name = named.name AS was_named
    FROM remaining r JOIN documents d USING (doc)
    LEFT JOIN (SELECT shard, doc_key, name FROM old_ledger WHERE is_named) named
        ON named.shard = d.shard AND named.doc_key = d.doc_key)
SELECT * EXCLUDE (doc, record, was_named), row_number() OVER (PARTITION BY doc
    ORDER BY is_held DESC, is_current DESC, was_named DESC, name, record) = 1 AS is_named
FROM placed WINDOW of_doc AS (PARTITION BY doc)
QUALIFY is_held OR NOT bool_or(is_held) OVER of_doc
    OR (is_current AND NOT bool_or(is_held AND is_current) OVER of_doc);

INSERT INTO ledger BY NAME
SELECT shard, doc_key, holder AS input, piece, position, run, content, is_reject, is_current, is_named, name,
    is_held AND NOT is_released AS is_held
FROM described r
WHERE is_reject AND content NOT IN (FROM erased) AND NOT (is_previous AND is_released
    AND (has_previous_bytes OR own IN (SELECT source FROM records ANTI JOIN kept USING (record))))
QUALIFY (r.is_held AND NOT is_released)
    OR NOT (is_prunable OR bool_or(r.is_held AND NOT is_released) OVER (PARTITION BY content));
"""

LATE = "+"


def settle_versions(run: int, unique_ids: bool) -> str:
    remaining = _ONE_FOR_EACH_ID if unique_ids else _AS_THEY_ARE
    return _REPLACED + _REMOVALS + remaining + _DOCUMENTS.format(run=run, late=LATE) + _LEDGER
