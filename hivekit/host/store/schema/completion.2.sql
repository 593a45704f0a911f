-- The calls of workspaces go through the same gate as those of completions.
ALTER TABLE completion_tool_calls RENAME TO tool_calls;

INSERT INTO tool_calls
SELECT log, 'call-' || id, 'call-' || id, json_extract(errand, '$.agent_id'), 0, '', '{}',
    'started', '', 0
FROM workspace_jobs WHERE status = 'started';
UPDATE workspace_jobs SET status = 'pending' WHERE status = 'started';

-- The approval rules that a completion was last given.
CREATE TABLE completion_rules (
    run TEXT PRIMARY KEY,
    policy TEXT NOT NULL  -- JSON
);
