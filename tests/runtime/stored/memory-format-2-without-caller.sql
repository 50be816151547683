PRAGMA application_id = 1094798693;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE approvals (id PRIMARY KEY, agent, call, request, ttl_seconds, expires_at,
    is_approved, UNIQUE (agent, call));
INSERT INTO "approvals" VALUES('c90c5fbc0093421db2ffcc1827dbfdb5','Agent','858ceddedd63099670efcd1f2e87f6024fa94aee3482c6c06171e589df38437b','{"id": "c90c5fbc0093421db2ffcc1827dbfdb5", "action": "send", "arguments": {"amount": 1, "card": "***"}, "caller": "Agent", "reason": "Sensitive operation", "conversation": "", "aliases": {"amount": "amount", "card": "card"}}',10000000000.0,10000000000.0,NULL);
INSERT INTO "approvals" VALUES('922c50de48824945be13629f98831436','Agent','821c853b9d92b0ede310f33aaf018d00212779adef0a0614e1158f03e8146c4a','{"id": "922c50de48824945be13629f98831436", "action": "send", "arguments": {"amount": 2, "card": "***"}, "caller": "Agent", "reason": "Sensitive operation", "conversation": "", "aliases": {"amount": "amount", "card": "card"}}',10000000000.0,10000000000.0,1);
INSERT INTO "approvals" VALUES('74d43977243b4c48950b6a17089018f8','Agent','16355ff2baf5a5c3c83f949cea0ca60a758a930da78e6a3ffac3833dd4df2348','{"id": "74d43977243b4c48950b6a17089018f8", "action": "send", "arguments": {"amount": 3, "card": "***"}, "caller": "Agent", "reason": "Sensitive operation", "conversation": "", "aliases": {"amount": "amount", "card": "card"}}',10000000000.0,10000000000.0,0);
CREATE TABLE exchanges
    (id INTEGER PRIMARY KEY AUTOINCREMENT, agent, caller, conversation, messages);
INSERT INTO "exchanges" VALUES(1,'Agent','Agent','','[{"role": "user", "content": "I am Zo\u00eb", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "Hello.", "tool_calls": [], "tool_call_id": "", "is_error": false}]');
INSERT INTO "exchanges" VALUES(2,'Agent','Agent','','[{"role": "user", "content": "Send 1", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "", "tool_calls": [{"name": "send", "arguments": {"amount": 1, "card": "4111"}, "id": "call_1_0"}], "tool_call_id": "", "is_error": false}, {"role": "tool", "content": "This call has not run. The turn is paused until a person decides on an approval.", "tool_calls": [], "tool_call_id": "call_1_0", "is_error": true}]');
CREATE TABLE paused_turns
    (approval PRIMARY KEY, exchange INTEGER REFERENCES exchanges ON DELETE CASCADE);
INSERT INTO "paused_turns" VALUES('c90c5fbc0093421db2ffcc1827dbfdb5',2);
CREATE INDEX exchanges_by_conversation ON exchanges (agent, caller, conversation, id);
CREATE INDEX approvals_by_expiry ON approvals (agent, expires_at);
CREATE INDEX approvals_by_decision ON approvals (agent, is_approved);
CREATE INDEX paused_turns_by_exchange ON paused_turns (exchange);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('exchanges',2);
COMMIT;
