PRAGMA application_id = 1094798693;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE approvals (id PRIMARY KEY, agent, call, request, ttl_seconds, expires_at,
    is_approved, UNIQUE (agent, call));
INSERT INTO "approvals" VALUES('d478394911bd449cbb29a415b449344e','Agent','48afa5134cc5603c8ef67fd48f672ee428cf8a912c912e2b65da3c4a27af1262','{"id": "d478394911bd449cbb29a415b449344e", "action": "refund", "arguments": {"amount": 5}, "caller": "ann", "reason": "Sensitive operation", "conversation": "ticket", "aliases": {"amount": "amount"}}',10000000000.0,10000000000.0,NULL);
CREATE TABLE exchanges
    (id INTEGER PRIMARY KEY AUTOINCREMENT, agent, caller, conversation, messages);
INSERT INTO "exchanges" VALUES(1,'Agent','ann','ticket','[{"role": "user", "content": "Refund me", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "", "tool_calls": [{"name": "look", "arguments": {}, "id": "c1"}, {"name": "refund", "arguments": {"amount": 5}, "id": "c2"}], "tool_call_id": "", "is_error": false, "provider_data": {"openai": {"reasoning": "Hm."}}, "usage": [10, 4]}, {"role": "tool", "content": "[image]", "tool_calls": [], "tool_call_id": "c1", "is_error": false, "attachments": [["image/png", "UE5H"]]}, {"role": "tool", "content": "This call has not run. The turn is paused until a person decides on an approval.", "tool_calls": [], "tool_call_id": "c2", "is_error": true}]');
CREATE TABLE paused_turns
    (approval PRIMARY KEY, exchange INTEGER REFERENCES exchanges ON DELETE CASCADE);
INSERT INTO "paused_turns" VALUES('d478394911bd449cbb29a415b449344e',1);
CREATE INDEX exchanges_by_conversation ON exchanges (agent, caller, conversation, id);
CREATE INDEX approvals_by_expiry ON approvals (agent, expires_at);
CREATE INDEX approvals_by_decision ON approvals (agent, is_approved);
CREATE INDEX paused_turns_by_exchange ON paused_turns (exchange);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('exchanges',1);
COMMIT;
