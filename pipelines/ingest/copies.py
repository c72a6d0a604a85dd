"""Which document each arriving record is (rule 1). These statements leave the table `holdings`.

It has a row for each record, with `doc`: the number of its document's first record. A record that is matched
to an earlier one, its `original`, is a copy.
"""

# A record is previous if its input has been read again, and may no longer hold it.
_DESCRIBED = """
CREATE VIEW described AS
SELECT *, coalesce(is_held AND piece >= released_from, false) AS is_released,
    NOT is_arrival AND own IS NOT NULL AND (is_released OR NOT is_held) AS is_previous,
    is_arrival OR NOT is_resettled AS is_original
FROM touched JOIN sources USING (source);

CREATE VIEW described_records AS FROM described WHERE NOT is_reject;
"""

# A record with no id may be a copy only within a stretch of known ones. Its input's ends are evidence too,
# and so is the tail that an append follows.
_ELIGIBLE = """
CREATE TABLE eligible AS
WITH tails AS (
    SELECT record, count(*) FILTER (NOT is_arrival) OVER (PARTITION BY source ORDER BY record DESC) AS back,
        min(ordinal) OVER (PARTITION BY source) - back AS ordinal
    FROM records WHERE source IN (SELECT appended FROM holders) QUALIFY NOT is_arrival AND back <= 3
), twins AS (
    SELECT hash, min(if(is_arrival, source, -1)) AS first, min(source) <> max(source) AS is_shared
    FROM described_records WHERE is_original GROUP BY hash
), known AS (
    FROM described_records JOIN twins USING (hash) WHERE is_arrival AND NOT is_derived AND first < source
    UNION ALL
    SELECT r.* REPLACE (tails.ordinal AS ordinal), twins.* EXCLUDE (hash)
    FROM described_records r JOIN tails USING (record) JOIN twins USING (hash) WHERE is_shared)
SELECT record
FROM (SELECT *, ordinal - row_number() OVER (PARTITION BY source ORDER BY ordinal) AS stretch FROM known)
WINDOW around AS (PARTITION BY source, stretch)
QUALIFY is_arrival AND (id IS NOT NULL
    OR (is_whole AND count(*) OVER around = documents)
    OR sum((NOT is_repeated)::INT + (ordinal = 0)::INT + (is_whole AND ordinal = documents - 1)::INT)
        OVER around >= 3);
"""

# One "Thanks!" is told from another by how far it lies from the nearest unrepeated text on either side.
_CONTEXTS = """
CREATE TABLE contexts AS
WITH without_id AS MATERIALIZED (
    SELECT record, hash, source, is_repeated, row_number() OVER (PARTITION BY source ORDER BY record) AS place
    FROM records WHERE id IS NULL
), near AS (
    SELECT record, hash, source, place, unnest([earlier, later]) AS neighbour FROM (
        SELECT *, max(place) FILTER (NOT is_repeated) OVER forwards AS earlier,
            min(place) FILTER (NOT is_repeated) OVER backwards AS later
        FROM without_id
        WINDOW forwards AS (PARTITION BY source ORDER BY place ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW),
        backwards AS (PARTITION BY source ORDER BY place DESC ROWS UNBOUNDED PRECEDING EXCLUDE CURRENT ROW)))
SELECT near.record, near.hash, landmark.hash AS landmark, neighbour - near.place AS distance
FROM near JOIN without_id landmark ON landmark.source = near.source AND landmark.place = neighbour
WHERE near.hash IN (SELECT hash FROM records GROUP BY hash HAVING count(*) > 2);
"""

# What an input keeps of its own records: by context, and then the k-th of the rest as the k-th.
_KEPT = """
CREATE VIEW keepers AS
SELECT *, id IS NOT NULL OR record IN (FROM eligible) AS is_eligible
FROM described_records WHERE is_arrival AND own IS NOT NULL;

CREATE TABLE kept AS
SELECT new.record, old.record AS original
FROM (FROM contexts JOIN keepers USING (record, hash)) new
JOIN (FROM contexts JOIN described_records USING (record, hash) WHERE is_previous) old
    USING (hash, landmark, distance)
WHERE old.source = new.own AND (is_eligible OR new.has_previous_bytes OR abs(distance) = 1)
QUALIFY row_number() OVER (PARTITION BY new.record ORDER BY abs(distance), distance, old.record) = 1
    AND row_number() OVER (PARTITION BY old.record ORDER BY abs(distance), distance, new.record) = 1;

INSERT INTO kept
SELECT new.record, old.record
FROM (
    SELECT *, row_number() OVER (PARTITION BY source, hash ORDER BY record) AS occurrence
    FROM keepers ANTI JOIN kept USING (record) WHERE is_eligible) new
JOIN (
    SELECT *, row_number() OVER (PARTITION BY source, hash ORDER BY record) AS occurrence
    FROM described_records r ANTI JOIN kept ON kept.original = r.record WHERE is_previous) old
    USING (hash, occurrence)
WHERE old.source = new.own;

-- A lone record with no id is kept only if it still follows the same kept one. In a feed it may be a twin.
INSERT INTO kept
WITH placed AS (
    SELECT record, source, own, hash, is_arrival, anchor,
        last_value(anchor IGNORE NULLS) OVER (PARTITION BY source ORDER BY record) AS follows
    FROM described_records
    LEFT JOIN (SELECT record, original AS anchor FROM kept UNION ALL SELECT original, original FROM kept)
        USING (record)
    WHERE own IS NOT NULL AND (is_arrival OR is_released)
), lone AS (
    SELECT *, row_number() OVER (PARTITION BY source, hash, follows ORDER BY record) AS occurrence
    FROM placed WHERE anchor IS NULL)
SELECT new.record, old.record FROM lone new JOIN lone old USING (hash, occurrence)
WHERE new.is_arrival AND old.source = new.own AND new.follows IS NOT DISTINCT FROM old.follows;
"""

# Other records follow the earliest with their context, or else their occurrence. Another folder's go by key.
_MATCHES = """
CREATE TABLE matches AS
WITH clues AS (
    FROM contexts
    UNION ALL
    SELECT record, hash, NULL, row_number() OVER (PARTITION BY source, hash ORDER BY record) FROM records
), found AS (
    SELECT record, is_resettled, landmark, distance,
        min(record) FILTER (is_original) OVER (PARTITION BY hash, landmark, distance) AS original
    FROM clues JOIN described_records USING (record, hash))
SELECT record, original FROM found SEMI JOIN eligible USING (record)
WHERE original < record AND (is_resettled OR record NOT IN (SELECT record FROM kept))
QUALIFY row_number() OVER (PARTITION BY record ORDER BY landmark IS NULL, abs(distance), original) = 1;

-- An excerpt's document that turns out to be a copy is not kept, and so is replaced.
DELETE FROM kept
WHERE record IN (SELECT record FROM matches JOIN keepers USING (record) WHERE is_reinterpreted);
INSERT INTO matches FROM kept ANTI JOIN matches USING (record);

-- After a shuffle, copies that are left over take the documents that nothing else holds.
INSERT INTO matches
SELECT leftover.record, vacant.record
FROM (
    SELECT record, hash, row_number() OVER (PARTITION BY hash ORDER BY record) AS occurrence
    FROM records SEMI JOIN eligible USING (record) ANTI JOIN matches USING (record)) leftover
JOIN (
    SELECT min(record) AS record, hash, row_number() OVER (PARTITION BY hash ORDER BY doc) AS occurrence
    FROM described_records WHERE NOT is_arrival GROUP BY doc, hash
    HAVING NOT bool_or(is_held AND NOT is_released OR record IN (SELECT original FROM matches))) vacant
    USING (hash, occurrence);

INSERT INTO matches
SELECT record, min(record) OVER (PARTITION BY doc_key, hash) AS original FROM described_records
WHERE doc_key IN (SELECT doc_key FROM described_records WHERE is_arrival AND is_derived)
QUALIFY is_arrival AND is_derived AND original < record AND record NOT IN (SELECT record FROM matches);
"""

# A record is news unless it has only moved. It is a document of its own if its input already holds its match,
# or if it brings back a version that another had superseded.
_HOLDINGS = """
CREATE TABLE holdings AS
WITH RECURSIVE resolved AS (
    SELECT record, doc, content FROM records ANTI JOIN matches USING (record)
    UNION ALL
    SELECT matches.record, doc, content FROM matches JOIN resolved ON resolved.record = original
), vacated AS (
    SELECT doc, hash, fields, min(run) AS first_run FROM described_records
    WHERE NOT is_arrival AND (is_released OR NOT is_held) GROUP BY ALL
), matched AS (
    SELECT r.* EXCLUDE (doc, content, is_held), resolved.doc, resolved.content,
        is_held AND NOT is_released AS is_held, is_held AS was_held, kept.original IS NOT NULL AS is_kept
    FROM described_records r JOIN resolved USING (record) LEFT JOIN kept USING (record)
), judged AS (
    SELECT *, is_arrival AND NOT is_bad AND first_run IS NULL AS is_news,
        row_number() OVER (PARTITION BY holder, doc, hash, is_held ORDER BY is_arrival, NOT is_kept, record)
            AS nth,
        is_arrival AND (nth > 1 OR (is_news AND hash <> content)) AS is_apart
    FROM matched LEFT JOIN vacated USING (doc, hash, fields))
SELECT record, source, own, holder, name, shard, doc_key, piece, position, id, hash, fields,
    if(is_apart, record, doc) AS doc, if(is_apart, hash, content) AS content,
    if(is_arrival AND NOT is_apart, coalesce(first_run, run), run) AS run,
    is_current AND shard NOT IN (FROM lost) AS is_current,
    is_arrival, is_news, is_held, was_held, is_previous, is_repeated, is_reinterpreted, is_prunable
FROM judged;
"""

SETTLE_COPIES = _DESCRIBED + _ELIGIBLE + _CONTEXTS + _KEPT + _MATCHES + _HOLDINGS
