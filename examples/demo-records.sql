-- Sample records for `make demo`, in SQLite's dialect.

BEGIN IMMEDIATE;

INSERT INTO miniapp_documents (user_id, id, parent_id, slug, title, description, body) VALUES
    ('demo', 'd1', NULL, 'notes', 'Notes', 'Things to remember', 'Each note is a child of this one.'),
    ('demo', 'd2', 'd1', 'trip', 'Trip to Oslo', 'In May', 'Take the night train. Pack for rain.'),
    ('demo', 'd3', 'd1', 'bread', 'Rye bread', 'Takes two days', '500 g rye, 400 g water, 10 g salt.'),
    ('demo', 'd4', NULL, 'garden', 'Garden', 'What grows where', 'Beans by the fence, basil indoors.');

INSERT INTO miniapp_todos (user_id, id, parent_id, title, status, rank) VALUES
    ('demo', 't1', NULL, 'Plan the trip', 'started', 1),
    ('demo', 't2', 't1', 'Book the train', 'finished', 1),
    ('demo', 't3', 't1', 'Find a room', 'started', 2),
    ('demo', 't4', 't3', 'Compare prices', 'unstarted', 1),
    ('demo', 't5', NULL, 'Paint the shed', 'abandoned', 2),
    ('demo', 't6', NULL, 'Learn to sail', 'draft', 3);

-- A reading every hour of the last two days.
WITH RECURSIVE hours (ago) AS (SELECT 48 UNION ALL SELECT ago - 1 FROM hours WHERE ago > 1),
    readings AS (SELECT ago, 14 + abs(ago % 24 - 12) AS celsius FROM hours)
INSERT INTO miniapp_observations
    (user_id, id, type, source, message, details, data, scope_ids, created_at)
SELECT 'demo', 'o' || ago, 'temperature', 'sensor:greenhouse', 'It is ' || celsius || ' degrees',
    NULL, json_object('celsius', celsius), json_array('garden'),
    (strftime('%s', 'now') - ago * 3600) * 1000
FROM readings;

INSERT INTO miniapp_signals (user_id, id, type, data, created_at) VALUES
    ('demo', 's1', 'login', '{"device":"phone"}', (strftime('%s', 'now') - 7200) * 1000),
    ('demo', 's2', 'todo:finished', '{"todoId":"t2"}', (strftime('%s', 'now') - 6900) * 1000),
    ('demo', 's3', 'login', '{"device":"laptop"}', (strftime('%s', 'now') - 600) * 1000);

COMMIT;
