-- A database as version 4 wrote it, with a request parked and a standing permission. It must always open.
BEGIN TRANSACTION;
CREATE TABLE addressees (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL
) WITHOUT ROWID;
CREATE TABLE all_safe (presses INTEGER NOT NULL);
INSERT INTO "all_safe" VALUES(0);
CREATE TABLE calls (
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    model_id TEXT NOT NULL,
    tool TEXT NOT NULL,
    summary TEXT NOT NULL,
    running INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE channel_cards (
    key TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    -- Empty where it was sent as plain text.
    message TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL
);
CREATE TABLE channel_chats (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    is_group INTEGER NOT NULL,
    -- The owner last spoke in this conversation from another front end.
    is_aside INTEGER NOT NULL DEFAULT 0,
    -- A turn that the chat waits for is running.
    is_working INTEGER NOT NULL DEFAULT 0,
    -- The mode that the chat last heard of.
    is_yolo INTEGER NOT NULL DEFAULT 0,
    -- The last of the conversation's events to have been considered for the chat.
    seq INTEGER NOT NULL DEFAULT 0,
    -- The direct chat of someone whom the owner invited. It counts as a group in which the owner never speaks.
    is_guest INTEGER NOT NULL DEFAULT 0,
    UNIQUE (channel, chat)
);
CREATE TABLE channel_inbox (
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    id TEXT NOT NULL,
    received REAL NOT NULL,
    body TEXT,
    UNIQUE (channel, id)
);
CREATE TABLE channel_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    -- Lets the platform know a second try.
    key TEXT NOT NULL,
    -- How many parts of a long text have gone.
    parts_sent INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);
CREATE TABLE channel_owners (
    channel TEXT PRIMARY KEY,
    -- The bot that was paired. People's ids mean nothing to another bot.
    bot TEXT NOT NULL,
    sender TEXT NOT NULL,
    name TEXT NOT NULL,
    -- The owner's direct chat.
    chat TEXT NOT NULL,
    -- The number of the latest request, by which a typed answer can name it.
    asked INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE channel_parked (
    key TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE TABLE compacted (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    last INTEGER NOT NULL,
    body TEXT NOT NULL
);
CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    workspace TEXT NOT NULL,
    "assistantCore.autoApproveTools" INTEGER NOT NULL DEFAULT 0,
    -- Stays set after yolo has ended, until the surfaces have been told.
    yolo_since REAL,
    yolo_until REAL,
    yolo_for_task INTEGER NOT NULL DEFAULT 0,
    -- Made for `exec` or the demo, and removed at the next start.
    transient INTEGER NOT NULL,
    created REAL NOT NULL,
    updated REAL NOT NULL
);
INSERT INTO "conversations" VALUES('sample','안녕, tidy up','/srv/sample',1,1.79906625508588600154e+09,NULL,0,0,1.79906625461238217351e+09,1.79906625704521393781e+09);
CREATE TABLE delegations (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (conversation, agent, workspace)
) WITHOUT ROWID;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'sample','{"type":"said","text":"/yolo","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(2,'sample','{"type":"reply","text":"Yolo is on in this conversation. You said “/yolo”. Deleting, overwriting, publishing, messages and forms still ask. Type /safe to go back.","source":"app","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(3,'sample','{"type":"said","text":"안녕, tidy up","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(4,'sample','{"type":"result","call":"c3004b1b1672b","tool":"write_file","status":"ok","summary":"mine.txt","output":"Wrote mine.txt.","trimmed":false,"exit_code":null,"headline":"Create mine.txt","kinds":[],"effects":[{"kind":"create","target":"mine.txt","reason":"It is new.","diff":"--- /dev/null\n+++ mine.txt\n@@ -0,0 +1 @@\n+x\n","undoable":true,"fingerprint":"b8e1dda3ac0aa3820ad2990b","opens":{}}],"step":1,"workspace":"/srv/sample","unchanged":[],"parked":false,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(5,'sample','{"type":"answered","id":"rf82e1a56cfeb","outcome":"approved","via":"test","headline":"Delete mine.txt","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(6,'sample','{"type":"result","call":"c1f240e605600","tool":"shell","status":"ok","summary":"rm mine.txt","output":"","trimmed":false,"exit_code":0,"headline":"Delete mine.txt","kinds":["delete"],"effects":[{"kind":"delete","target":"mine.txt","reason":"The file is removed.","files":["mine.txt"],"size":2,"undoable":true,"fingerprint":"d17afd2329985484f8fac749","opens":{},"permission":{"kind":"scratch"}}],"step":2,"workspace":"/srv/sample","unchanged":[],"parked":false,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(7,'sample','{"type":"reply","text":"Done.","source":"model","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(8,'sample','{"type":"recap","text":"No file was changed","changed":false,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(9,'sample','{"type":"said","text":"!cd sub; export NAME=note.txt","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(10,'sample','{"type":"result","call":"c4914ec493246","tool":"shell","status":"ok","summary":"cd sub; export NAME=note.txt","output":"","trimmed":false,"exit_code":0,"headline":"","kinds":[],"effects":[],"step":null,"workspace":"/srv/sample","unchanged":[],"parked":false,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(11,'sample','{"type":"said","text":"go","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(12,'sample','{"type":"parked","id":"r40be18f8f0fb","headline":"Delete sub/note.txt","via":"test","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(13,'sample','{"type":"result","call":"c5ff3094f058e","tool":"shell","status":"skipped","summary":"rm \"$NAME\"","output":"Parked as r40be18f8f0fb, until the user has answered. Nothing landed.","trimmed":false,"exit_code":null,"headline":"Delete sub/note.txt","kinds":["delete"],"effects":[{"kind":"delete","target":"sub/note.txt","reason":"The file is removed.","files":["sub/note.txt"],"size":7,"undoable":true,"fingerprint":"56b63505c5a619e7ffb4fcf1","opens":{}}],"step":null,"workspace":"/srv/sample","unchanged":[],"parked":true,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(14,'sample','{"type":"reply","text":"Done.","source":"model","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(15,'sample','{"type":"recap","text":"No file was changed · 1 step was parked","changed":false,"conversation":"sample","seq":0}');
CREATE TABLE facts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (conversation, kind, value)
) WITHOUT ROWID;
INSERT INTO "facts" VALUES('sample','authored','f81e94edbf150955fd665c3ad3f8567c');
INSERT INTO "facts" VALUES('sample','remote','/srv/sample');
INSERT INTO "facts" VALUES('sample','repository','["/srv/sample",[]]');
INSERT INTO "facts" VALUES('sample','seen','"""/srv/sample/mine.txt"{"digest":"73cb3858a687a8494ca3323053016282f3dad39d42cf62ca4e79dda2aac7d9ac","spans":[[[1,1],[9223372036854775807,1]]],"form":"text","was_read":false}');
CREATE TABLE imported_conversations (
    source TEXT PRIMARY KEY,
    conversation TEXT REFERENCES conversations ON DELETE SET NULL
) WITHOUT ROWID;
CREATE TABLE imported_messages (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
CREATE TABLE latest_tasks (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    task TEXT NOT NULL,
    agent TEXT NOT NULL,
    same_agent INTEGER NOT NULL
);
INSERT INTO "latest_tasks" VALUES('sample','go','',0);
CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    saved_question INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "log" VALUES(1,'sample',0,'{"id":0,"time":1799066255.0864172,"conversation":"sample","tool":"mode","summary":"yolo","status":"ok","headline":"Yolo is on in this conversation.","kinds":[],"by":"user","via":"test"}');
INSERT INTO "log" VALUES(2,'sample',1,'{"id":0,"time":1799066256.8470461,"conversation":"sample","tool":"write_file","summary":"mine.txt","status":"ok","headline":"Create mine.txt","kinds":[],"by":"yolo","via":""}');
INSERT INTO "log" VALUES(3,'sample',0,'{"id":0,"time":1799066256.9444063,"conversation":"sample","tool":"permission","summary":"Allowed in /srv/sample: Removing build output, and files that the assistant made and you have not changed.","status":"ok","headline":"","kinds":[],"by":"user","via":"test"}');
INSERT INTO "log" VALUES(4,'sample',0,'{"id":0,"time":1799066256.9500897,"conversation":"sample","tool":"shell","summary":"rm mine.txt","status":"ok","headline":"Delete mine.txt","kinds":["delete"],"by":"user","via":"test"}');
INSERT INTO "log" VALUES(5,'sample',0,'{"id":0,"time":1799066257.0417323,"conversation":"sample","tool":"shell","summary":"cd sub; export NAME=note.txt","status":"ok","headline":"","kinds":[],"by":"read","via":""}');
INSERT INTO "log" VALUES(6,'sample',0,'{"id":0,"time":1799066257.1831982,"conversation":"sample","tool":"shell","summary":"rm \"$NAME\"","status":"skipped","headline":"Delete sub/note.txt","kinds":["delete"],"by":"user","via":"test"}');
CREATE TABLE mcp_trust (
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (server, tool)
) WITHOUT ROWID;
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
INSERT INTO "messages" VALUES(2,'sample','{"role":"user","text":"안녕, tidy up"}');
INSERT INTO "messages" VALUES(3,'sample','{"role":"assistant","calls":[{"id":"call_1_0","name":"write_file","arguments":"{\"path\": \"mine.txt\", \"content\": \"x\\n\"}"}]}');
INSERT INTO "messages" VALUES(4,'sample','{"role":"tool","text":"Wrote mine.txt.","call_id":"call_1_0"}');
INSERT INTO "messages" VALUES(5,'sample','{"role":"assistant","calls":[{"id":"call_2_0","name":"shell","arguments":"{\"command\": \"rm mine.txt\"}"}]}');
INSERT INTO "messages" VALUES(6,'sample','{"role":"tool","text":"[no output]\n[Files: deleted mine.txt]","call_id":"call_2_0"}');
INSERT INTO "messages" VALUES(7,'sample','{"role":"assistant","text":"Done."}');
INSERT INTO "messages" VALUES(8,'sample','{"role":"user","text":"[Not by you: shell cd sub; export NAME=note.txt]\n[no output]\n[The next command starts in /srv/sample/sub.]","origin":"app"}');
INSERT INTO "messages" VALUES(9,'sample','{"role":"user","text":"go"}');
INSERT INTO "messages" VALUES(10,'sample','{"role":"assistant","calls":[{"id":"call_4_0","name":"shell","arguments":"{\"command\": \"rm \\\"$NAME\\\"\"}"}]}');
INSERT INTO "messages" VALUES(11,'sample','{"role":"tool","text":"Parked as r40be18f8f0fb, until the user has answered. Nothing landed.\nDo not wait for it, make it again or try for the same effect by another route. Go on with what does not depend on it, and say what is left. You are told the result once the user has answered.","call_id":"call_4_0","failed":true,"is_denied":true}');
INSERT INTO "messages" VALUES(12,'sample','{"role":"assistant","text":"Done."}');
CREATE TABLE model_choices (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    label TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT ''
);
CREATE TABLE parked (
    id TEXT NOT NULL UNIQUE,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    expires REAL NOT NULL,
    -- It has a yes, and waits for its turn to run. The row goes before it does.
    is_allowed INTEGER NOT NULL DEFAULT 0,
    body TEXT NOT NULL
);
INSERT INTO "parked" VALUES('r40be18f8f0fb','sample',1.79967105716829586033e+09,0,'{"ask":{"type":"ask","id":"r40be18f8f0fb","kinds":["delete"],"calls":[{"id":"c5ff3094f058e","tool":"shell","summary":"rm \"$NAME\"","headline":"Delete sub/note.txt","effects":[{"kind":"delete","target":"sub/note.txt","reason":"The file is removed.","files":["sub/note.txt"],"size":7,"undoable":true,"fingerprint":"56b63505c5a619e7ffb4fcf1","opens":{}}]}],"routine":false,"headline":"Delete sub/note.txt","action":"Delete","title":"안녕, tidy up","workspace":"/srv/sample","expires":1799671057.1682959,"offers":[],"can_park":false,"parks":null,"conversation":"sample","seq":0},"parked":1799066257.1682959,"seq":11,"is_scheduled":false,"deferral":{"origin":"model","calls":[{"id":"c5ff3094f058e","key":"de29049842375430a2c3d84f","watched":{"/srv/sample/sub/note.txt":"56b63505c5a619e7ffb4fcf1"}}],"recipe":{"tools":{"c5ff3094f058e":["Shell","{\"command\":\"rm \\\"$NAME\\\"\",\"timeout_seconds\":600,\"background\":false}"]},"folder":"/srv/sample/sub","variables":{"NAME":"note.txt"}}}}');
CREATE TABLE permissions (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    target TEXT NOT NULL,
    since REAL NOT NULL,
    PRIMARY KEY (project, kind, target)
);
INSERT INTO "permissions" VALUES('/srv/sample','scratch','',1.79906625694427776333e+09);
CREATE TABLE schedules (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    task TEXT NOT NULL,
    -- As the user or the model put it, and as it was read: cron lines, an interval or one moment.
    words TEXT NOT NULL,
    timing TEXT NOT NULL,
    -- Empty to follow this computer's.
    zone TEXT NOT NULL,
    paused INTEGER NOT NULL,
    -- Every moment up to this one has been served.
    served REAL NOT NULL,
    last_run REAL
);
CREATE TABLE tickets (
    id TEXT PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    turn TEXT NOT NULL,
    command TEXT NOT NULL,
    folder TEXT NOT NULL,
    seconds REAL NOT NULL,
    background INTEGER NOT NULL,
    moves INTEGER NOT NULL,
    expires REAL NOT NULL
);
CREATE TABLE usage (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
INSERT INTO "usage" VALUES('sample','{"type":"usage","input_tokens":2640,"cached_tokens":0,"output_tokens":1,"model":"scripted","context_used":2641,"context_tokens":32768,"cost":null,"total_tokens":12356,"total_cost":null,"conversation":"sample","seq":0}');
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX conversations_in_yolo ON conversations (yolo_since) WHERE yolo_since IS NOT NULL;
CREATE INDEX transient_conversations ON conversations (id) WHERE transient;
CREATE INDEX messages_by_conversation ON messages (conversation);
CREATE INDEX inbox_by_conversation ON inbox (conversation);
CREATE INDEX events_by_conversation ON events (conversation);
CREATE INDEX log_by_conversation ON log (conversation);
CREATE INDEX saved_questions ON log (conversation) WHERE saved_question;
CREATE INDEX imported_by_conversation ON imported_conversations (conversation);
CREATE INDEX channel_inbox_by_time ON channel_inbox (received);
CREATE INDEX channel_inbox_waiting ON channel_inbox (channel) WHERE body IS NOT NULL;
CREATE INDEX channel_outbox_by_chat ON channel_outbox (channel, chat);
CREATE INDEX chosen_models ON model_choices (label);
CREATE INDEX parked_by_conversation ON parked (conversation);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',15);
COMMIT;
PRAGMA user_version = 4;
