-- A database as version 3 wrote it, with a request pending. It must always open.
BEGIN TRANSACTION;
CREATE TABLE addressees (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "addressees" VALUES('sample','');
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
INSERT INTO "calls" VALUES('cb0f14f75c4eb','sample','call_4_0','delete','note.txt',0);
CREATE TABLE channel_cards (
    key TEXT PRIMARY KEY,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    -- Empty where it was sent as plain text.
    message TEXT NOT NULL,
    title TEXT NOT NULL,
    text TEXT NOT NULL
);
INSERT INTO "channel_cards" VALUES('key','telegram','7','1','Delete note.txt','note.txt');
CREATE TABLE channel_chats (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    chat TEXT NOT NULL,
    is_group INTEGER NOT NULL,
    -- The owner last spoke in this conversation from another surface.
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
INSERT INTO "channel_chats" VALUES('sample','telegram','7',0,0,0,1,0,0);
CREATE TABLE channel_inbox (
    channel TEXT NOT NULL REFERENCES channel_owners ON DELETE CASCADE,
    id TEXT NOT NULL,
    received REAL NOT NULL,
    body TEXT,
    UNIQUE (channel, id)
);
INSERT INTO "channel_inbox" VALUES('telegram','update-1',1.79888295150358581541e+09,NULL);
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
INSERT INTO "channel_owners" VALUES('telegram','bot','7','Owner','7',0);
CREATE TABLE compacted (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    last INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "compacted" VALUES('sample',4,'[{"role":"user","text":"안녕, write a note"},{"role":"user","text":"Summary: the note was written.","origin":"app"}]');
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
INSERT INTO "conversations" VALUES('sample','안녕, write a note','/srv/sample',1,1.79888295138141202922e+09,NULL,0,0,1.7988829488905236721e+09,1.79888295151073145865e+09);
INSERT INTO "conversations" VALUES('schedule-0e7a0d','write the report','/srv/sample',0,NULL,NULL,0,0,1.79888295148379349711e+09,1.79888295148379349711e+09);
INSERT INTO "conversations" VALUES('imported','From CliGate','/srv/sample',0,NULL,NULL,0,0,1700000000.0,1700000000.0);
CREATE TABLE delegations (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    agent TEXT NOT NULL,
    workspace TEXT NOT NULL,
    session TEXT NOT NULL,
    PRIMARY KEY (conversation, agent, workspace)
) WITHOUT ROWID;
INSERT INTO "delegations" VALUES('sample','claude','/srv/sample','session-1');
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,'sample','{"type":"said","text":"안녕, write a note","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(2,'sample','{"type":"reply","text":"Writing it.","source":"model","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(3,'sample','{"type":"answered","id":"r4a8549e75f57","outcome":"approved","via":"test","headline":"Create note.txt","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(4,'sample','{"type":"result","call":"c9d511dff085b","tool":"write_file","status":"ok","summary":"note.txt","output":"Wrote note.txt.","trimmed":false,"exit_code":null,"headline":"Create note.txt","kinds":[],"effects":[{"kind":"create","target":"note.txt","reason":"It is new.","diff":"--- /dev/null\n+++ note.txt\n@@ -0,0 +1 @@\n+你好\n","undoable":true,"fingerprint":"b8e1dda3ac0aa3820ad2990b","opens":{}}],"step":1,"workspace":"/srv/sample","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(5,'sample','{"type":"reply","text":"Written.","source":"model","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(6,'sample','{"type":"said","text":"again","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(7,'sample','{"type":"error","message":"127.0.0.1:8080 refused the request (400). Try again, or try another model. It said: No.","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(8,'sample','{"type":"said","text":"/yolo","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(9,'sample','{"type":"reply","text":"Yolo is on in this conversation. You said “/yolo”. Deleting, overwriting, publishing, messages and forms still ask. Type /safe to go back.","source":"app","sender":"","offer":"","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(10,'imported','{"type":"said","text":"hello","via":"","files":[],"conversation":"imported","seq":0}');
INSERT INTO "events" VALUES(11,'sample','{"type":"said","text":"delete it","via":"test","files":[],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(12,'sample','{"type":"reasoning","text":"A note is wanted.","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(13,'sample','{"type":"planned","steps":[{"text":"Write the note","status":"done"}],"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(14,'sample','{"type":"recap","text":"Created: note.txt","changed":true,"conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(15,'sample','{"type":"error","message":"The model is down.","in_public":"","retry":true,"conversation":"sample","seq":0}');
CREATE TABLE facts (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (conversation, kind, value)
) WITHOUT ROWID;
INSERT INTO "facts" VALUES('sample','authored','a2e18521ca431657804cf6e8b76da8d3');
INSERT INTO "facts" VALUES('sample','remote','/srv/sample');
CREATE TABLE imported_conversations (
    source TEXT PRIMARY KEY,
    conversation TEXT REFERENCES conversations ON DELETE SET NULL
) WITHOUT ROWID;
INSERT INTO "imported_conversations" VALUES('theirs','imported');
CREATE TABLE imported_messages (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    key TEXT NOT NULL,
    PRIMARY KEY (conversation, key)
) WITHOUT ROWID;
INSERT INTO "imported_messages" VALUES('imported','k');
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
INSERT INTO "latest_tasks" VALUES('sample','fix the note','claude',1);
CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    saved_question INTEGER NOT NULL,
    body TEXT NOT NULL
);
INSERT INTO "log" VALUES(1,'sample',0,'{"id":0,"time":1798882951.3632827,"conversation":"sample","tool":"write_file","summary":"note.txt","status":"ok","headline":"Create note.txt","kinds":[],"by":"user","via":"test"}');
INSERT INTO "log" VALUES(2,'sample',0,'{"id":0,"time":1798882951.3815382,"conversation":"sample","tool":"mode","summary":"yolo","status":"ok","headline":"Yolo is on in this conversation.","kinds":[],"by":"user","via":"test"}');
CREATE TABLE mcp_trust (
    server TEXT NOT NULL,
    tool TEXT NOT NULL,
    digest TEXT NOT NULL,
    PRIMARY KEY (server, tool)
) WITHOUT ROWID;
INSERT INTO "mcp_trust" VALUES('notes','','a1');
INSERT INTO "mcp_trust" VALUES('notes','search','b2');
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    body TEXT NOT NULL
);
INSERT INTO "messages" VALUES(1,'sample','{"role":"user","text":"안녕, write a note"}');
INSERT INTO "messages" VALUES(2,'sample','{"role":"assistant","text":"Writing it.","calls":[{"id":"call_1_0","name":"write_file","arguments":"{\"path\": \"note.txt\", \"content\": \"\\u4f60\\u597d\\n\"}"}]}');
INSERT INTO "messages" VALUES(3,'sample','{"role":"tool","text":"Wrote note.txt.","call_id":"call_1_0"}');
INSERT INTO "messages" VALUES(4,'sample','{"role":"assistant","text":"Written."}');
INSERT INTO "messages" VALUES(5,'sample','{"role":"user","text":"again"}');
INSERT INTO "messages" VALUES(6,'imported','{"role":"user","text":"hello"}');
INSERT INTO "messages" VALUES(7,'sample','{"role":"user","text":"delete it"}');
INSERT INTO "messages" VALUES(8,'sample','{"role":"assistant","calls":[{"id":"call_4_0","name":"delete","arguments":"{\"path\": \"note.txt\"}"}]}');
CREATE TABLE model_choices (
    conversation TEXT PRIMARY KEY REFERENCES conversations ON DELETE CASCADE,
    label TEXT NOT NULL DEFAULT '',
    effort TEXT NOT NULL DEFAULT ''
);
INSERT INTO "model_choices" VALUES('sample','scripted','low');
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
INSERT INTO "schedules" VALUES('schedule-0e7a0d','write the report','every Friday at 17:00','{"type":"cron","lines":["0 17 * * 5"]}','Asia/Seoul',0,1.79888295140413737296e+09,NULL);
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
INSERT INTO "usage" VALUES('sample','{"type":"usage","input_tokens":900,"cached_tokens":600,"output_tokens":20,"model":"scripted","context_used":920,"context_tokens":32768,"cost":0.01,"total_tokens":2500,"total_cost":0.03,"conversation":"sample","seq":0}');
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX conversations_in_yolo ON conversations (yolo_since) WHERE yolo_since IS NOT NULL;
CREATE INDEX transient_conversations ON conversations (id) WHERE transient;
CREATE INDEX messages_by_conversation ON messages (conversation);
CREATE INDEX inbox_by_conversation ON inbox (conversation);
CREATE INDEX events_by_conversation ON events (conversation);
CREATE INDEX log_by_conversation ON log (conversation);
CREATE INDEX saved_questions ON log (conversation) WHERE saved_question;
CREATE INDEX channel_inbox_by_time ON channel_inbox (received);
CREATE INDEX channel_inbox_waiting ON channel_inbox (channel) WHERE body IS NOT NULL;
CREATE INDEX channel_outbox_by_chat ON channel_outbox (channel, chat);
CREATE INDEX imported_by_conversation ON imported_conversations (conversation);
CREATE INDEX chosen_models ON model_choices (label);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',15);
COMMIT;
PRAGMA user_version = 3;
