-- Calls that are on their way. Each counts against its account's limit until it is recorded.
CREATE TABLE reservations (
    key TEXT NOT NULL,     -- the request's
    host TEXT NOT NULL,
    process INTEGER NOT NULL,
    started REAL NOT NULL, -- the process's start, which tells it from a later one with its number
    account TEXT NOT NULL,
    created_at REAL NOT NULL,
    PRIMARY KEY (key, host, process)
) WITHOUT ROWID;

-- Version 1 took a failure inside an HTTP 200 for a reply. Those are asked again.
CREATE TEMP TABLE failures AS
SELECT key FROM responses
WHERE lower(json_extract(reply, '$.finish_reason'))
    IN ('error', 'insufficient_system_resource', 'abort', 'network_error');
UPDATE calls
SET status = 'error', error = 'The provider failed while it replied.',
    input_tokens = NULL, output_tokens = NULL, cost = NULL
WHERE request_key IN failures;
DELETE FROM responses WHERE key IN failures;

-- Version 1 knew a function by a guess that is no longer made. Its replies are found from here.
CREATE TABLE version_1_replies (
    model TEXT NOT NULL,
    seat TEXT NOT NULL,    -- empty for none
    size INTEGER NOT NULL, -- the length of the request, as responses holds it
    key TEXT NOT NULL,
    PRIMARY KEY (model, seat, size, key)
) WITHOUT ROWID;
INSERT OR IGNORE INTO version_1_replies
SELECT model, coalesce(seat, ''), length(request), key
FROM calls JOIN responses ON key = request_key;

DROP TABLE failures;
