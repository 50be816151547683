PRAGMA application_id = 1094798693;
PRAGMA user_version = 1;
CREATE TABLE exchanges (id INTEGER PRIMARY KEY, agent, caller, messages);
CREATE INDEX conversations ON exchanges (agent, caller, id);
INSERT INTO exchanges VALUES (1, 'Agent', 'Agent', '[{"role": "user", "content": "Count \u00fc", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "", "tool_calls": [{"name": "count_text", "arguments": {"text": 1}, "id": "c1"}], "tool_call_id": "", "is_error": false}, {"role": "tool", "content": "bad", "tool_calls": [], "tool_call_id": "c1", "is_error": true}, {"role": "assistant", "content": "Sorry", "tool_calls": [], "tool_call_id": "", "is_error": false}]');
