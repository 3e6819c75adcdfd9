-- A database as version 1 wrote it, with a request pending. It must always open.
BEGIN TRANSACTION;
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
INSERT INTO "calls" VALUES('c93201bd25590','sample','call_3_0','delete','note.txt',0);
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
INSERT INTO "conversations" VALUES('sample','안녕, write a note','/work-folder',1,1.7988698282885189056e+09,NULL,0,0,1.7988698272608304023e+09,1.79886982828876399991e+09);
CREATE TABLE events (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
INSERT INTO "events" VALUES(1,'sample','{"type":"said","text":"안녕, write a note","via":"test","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(2,'sample','{"type":"reply","text":"Writing.","source":"model","sender":"","offer":"","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(3,'sample','{"type":"result","call":"ce6e9b5f03550","tool":"write_file","status":"ok","summary":"note.txt","output":"Wrote note.txt.","trimmed":false,"exit_code":null,"headline":"Create note.txt","kinds":[],"effects":[{"kind":"create","target":"note.txt","reason":"It is new.","diff":"--- /dev/null\n+++ note.txt\n@@ -0,0 +1 @@\n+hello\n","undoable":true,"fingerprint":"b8e1dda3ac0aa3820ad2990b","opens":{}}],"step":1,"workspace":"/work-folder","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(4,'sample','{"type":"reply","text":"Written.","source":"model","sender":"","offer":"","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(5,'sample','{"type":"said","text":"/yolo delete it","via":"test","conversation":"sample","seq":0}');
INSERT INTO "events" VALUES(6,'sample','{"type":"reply","text":"Yolo is on in this conversation. You said “/yolo”. Deleting, overwriting, publishing, messages and forms still ask. Type /safe to go back.","source":"app","sender":"","offer":"","conversation":"sample","seq":0}');
CREATE TABLE facts (
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        kind TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (conversation, kind, value)
    ) WITHOUT ROWID;
INSERT INTO "facts" VALUES('sample','authored','eca336c9fca2a54dca415c4b0b369fd4');
INSERT INTO "facts" VALUES('sample','remote','/work-folder');
CREATE TABLE inbox (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
CREATE TABLE log (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL,
        saved_question INTEGER NOT NULL,
        body TEXT NOT NULL
    );
INSERT INTO "log" VALUES(1,'sample',0,'{"id":0,"time":1798869828.2787285,"conversation":"sample","tool":"write_file","summary":"note.txt","status":"ok","headline":"Create note.txt","kinds":[],"by":"user","via":"test"}');
INSERT INTO "log" VALUES(2,'sample',0,'{"id":0,"time":1798869828.2887187,"conversation":"sample","tool":"mode","summary":"yolo","status":"ok","headline":"Yolo is on in this conversation.","kinds":[],"by":"user","via":"test"}');
CREATE TABLE messages (
        id INTEGER PRIMARY KEY,
        conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        body TEXT NOT NULL
    );
INSERT INTO "messages" VALUES(1,'sample','{"role":"user","text":"안녕, write a note"}');
INSERT INTO "messages" VALUES(2,'sample','{"role":"assistant","text":"Writing.","calls":[{"id":"call_1_0","name":"write_file","arguments":"{\"path\": \"note.txt\", \"content\": \"hello\\n\"}"}]}');
INSERT INTO "messages" VALUES(3,'sample','{"role":"tool","text":"Wrote note.txt.","call_id":"call_1_0"}');
INSERT INTO "messages" VALUES(4,'sample','{"role":"assistant","text":"Written."}');
INSERT INTO "messages" VALUES(5,'sample','{"role":"user","text":"delete it"}');
INSERT INTO "messages" VALUES(6,'sample','{"role":"assistant","calls":[{"id":"call_3_0","name":"delete","arguments":"{\"path\": \"note.txt\"}"}]}');
CREATE INDEX conversations_by_time ON conversations (updated);
CREATE INDEX conversations_in_yolo ON conversations (yolo_since) WHERE yolo_since IS NOT NULL;
CREATE INDEX transient_conversations ON conversations (id) WHERE transient;
CREATE INDEX messages_by_conversation ON messages (conversation);
CREATE INDEX inbox_by_conversation ON inbox (conversation);
CREATE INDEX events_by_conversation ON events (conversation);
CREATE INDEX log_by_conversation ON log (conversation);
CREATE INDEX saved_questions ON log (conversation) WHERE saved_question;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('events',6);
COMMIT;
PRAGMA user_version = 1;
