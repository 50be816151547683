PRAGMA application_id = 1094798693;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE agent_calls (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	agent TEXT NOT NULL,
	caller TEXT NOT NULL,
	conversation TEXT,
	turn TEXT,
	action TEXT NOT NULL,
	state TEXT NOT NULL,
	"key" TEXT,
	given_key TEXT,
	repeat_key TEXT,
	arguments TEXT,
	shown TEXT NOT NULL,
	reason TEXT,
	requested_at DOUBLE,
	ttl_seconds DOUBLE,
	expires_at DOUBLE,
	approver TEXT,
	decided_at DOUBLE,
	note TEXT,
	awaits_resume BOOLEAN NOT NULL,
	waiting_turn TEXT,
	result TEXT,
	report TEXT,
	holder TEXT,
	lease_until DOUBLE,
	UNIQUE (id)
);
INSERT INTO "agent_calls" VALUES(1,'41e3ae96dabe4df9bc96ab6fb69c270a','Agent','','','e6a878626b2b425e88b5d6facfacd6f6','send','requested','858ceddedd63099670efcd1f2e87f6024fa94aee3482c6c06171e589df38437b','858ceddedd63099670efcd1f2e87f6024fa94aee3482c6c06171e589df38437b',NULL,'{"value": {"type": "dict", "of": [["amount", 1], ["card", "4111"]]}}','{"arguments": {"amount": 1, "card": "***"}, "aliases": {"amount": "amount", "card": "card"}}','Sensitive operation',0.0,10000000000.0,10000000000.0,NULL,NULL,NULL,1,'e6a878626b2b425e88b5d6facfacd6f6',NULL,NULL,NULL,NULL);
INSERT INTO "agent_calls" VALUES(2,'a7bc72ecab5845959cda9fc1c3b544be','Agent','',NULL,NULL,'send','approved','821c853b9d92b0ede310f33aaf018d00212779adef0a0614e1158f03e8146c4a','821c853b9d92b0ede310f33aaf018d00212779adef0a0614e1158f03e8146c4a',NULL,'{"value": {"type": "dict", "of": [["amount", 2], ["card", "4111"]]}}','{"arguments": {"amount": 2, "card": "***"}, "aliases": {"amount": "amount", "card": "card"}}','Sensitive operation',0.0,10000000000.0,10000000000.0,'',0.0,'',1,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "agent_calls" VALUES(3,'a1c2f3feaa464f6bba0a99d6b20f77c9','Agent','',NULL,NULL,'send','rejected','16355ff2baf5a5c3c83f949cea0ca60a758a930da78e6a3ffac3833dd4df2348','16355ff2baf5a5c3c83f949cea0ca60a758a930da78e6a3ffac3833dd4df2348',NULL,NULL,'{"arguments": {"amount": 3, "card": "***"}, "aliases": {"amount": "amount", "card": "card"}}','Sensitive operation',0.0,10000000000.0,10000000000.0,'',0.0,'',1,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE agent_conversations (
	agent TEXT NOT NULL,
	caller TEXT NOT NULL,
	conversation TEXT NOT NULL,
	state TEXT,
	updated_at DOUBLE,
	holder TEXT,
	lease_until DOUBLE,
	PRIMARY KEY (agent, caller, conversation)
);
INSERT INTO "agent_conversations" VALUES('Agent','','',NULL,0.0,NULL,NULL);
CREATE TABLE agent_format (
	version INTEGER NOT NULL
);
INSERT INTO "agent_format" VALUES(3);
CREATE TABLE agent_turns (
	position INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT,
	id TEXT NOT NULL,
	agent TEXT NOT NULL,
	caller TEXT NOT NULL,
	conversation TEXT NOT NULL,
	state TEXT NOT NULL,
	messages TEXT NOT NULL,
	progress TEXT NOT NULL,
	UNIQUE (id)
);
INSERT INTO "agent_turns" VALUES(1,'b9cbd0098abd45818ee1314851257a94','Agent','','','answered','[{"role": "user", "content": "I am Zo\u00eb", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "Hello.", "tool_calls": [], "tool_call_id": "", "is_error": false}]','{}');
INSERT INTO "agent_turns" VALUES(2,'e6a878626b2b425e88b5d6facfacd6f6','Agent','','','paused','[{"role": "user", "content": "Send 1", "tool_calls": [], "tool_call_id": "", "is_error": false}, {"role": "assistant", "content": "", "tool_calls": [{"name": "send", "arguments": {"amount": 1, "card": "4111"}, "id": "call_1_0"}], "tool_call_id": "", "is_error": false}]','{"waits": {"call_1_0": "41e3ae96dabe4df9bc96ab6fb69c270a"}, "approvals": ["41e3ae96dabe4df9bc96ab6fb69c270a"]}');
CREATE INDEX ix_agent_conversations_holder ON agent_conversations (holder);
CREATE INDEX agent_turns_by_conversation ON agent_turns (agent, caller, conversation, position);
CREATE INDEX agent_calls_by_repeat ON agent_calls (agent, action, repeat_key);
CREATE INDEX ix_agent_calls_key ON agent_calls ("key");
CREATE INDEX ix_agent_calls_holder ON agent_calls (holder);
CREATE INDEX agent_calls_by_resumption ON agent_calls (agent, awaits_resume);
CREATE INDEX agent_calls_by_expiry ON agent_calls (agent, expires_at);
CREATE INDEX ix_agent_calls_given_key ON agent_calls (given_key);
CREATE INDEX agent_calls_by_state ON agent_calls (agent, state);
CREATE INDEX agent_calls_by_caller ON agent_calls (agent, caller, conversation);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('agent_turns',2);
INSERT INTO "sqlite_sequence" VALUES('agent_calls',3);
COMMIT;
