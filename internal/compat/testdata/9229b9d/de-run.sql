PRAGMA journal_mode=wal;
PRAGMA user_version=1;
BEGIN;
CREATE TABLE tasks (
    id         TEXT PRIMARY KEY,
    run_id     TEXT NOT NULL,
    n          INTEGER NOT NULL,
    project    TEXT NOT NULL,
    origin     TEXT NOT NULL,
    name       TEXT,
    shelf      TEXT NOT NULL CHECK (shelf IN ('live', 'orphaned', 'finished')),
    asking     INTEGER NOT NULL,
    ends       INTEGER NOT NULL,
    -- The last ending that a caller has read: the one column that the CLI writes.
    seen       INTEGER NOT NULL DEFAULT 0,
    updated_at REAL NOT NULL,
    state      TEXT NOT NULL
) STRICT;
CREATE TABLE finished (project TEXT PRIMARY KEY, tasks INTEGER NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE rounds (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    n       INTEGER NOT NULL,
    round   TEXT NOT NULL,
    PRIMARY KEY (task_id, n)
) STRICT;
CREATE TABLE steps (
    task_id TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    n       INTEGER NOT NULL,
    key     TEXT NOT NULL,
    step    TEXT NOT NULL,
    PRIMARY KEY (task_id, n),
    UNIQUE (task_id, key)
) STRICT;
CREATE TABLE receipts (
    task_id    TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    command_id TEXT NOT NULL,
    receipt    TEXT NOT NULL,
    PRIMARY KEY (task_id, command_id)
) STRICT;
CREATE TABLE processes (
    mark    TEXT PRIMARY KEY,
    pid     INTEGER NOT NULL,
    created INTEGER NOT NULL,
    task_id TEXT NOT NULL
) STRICT;
CREATE TABLE apis (engine TEXT PRIMARY KEY, routes TEXT NOT NULL) STRICT;
INSERT INTO tasks VALUES ('task_c753357eb574_1', 'run_c753357eb574', 1, '{{HOME}}/project', '{{HOME}}/project', 'ok', 'finished', 0, 1, 1, 1798320104.760927, '{"id":"task_c753357eb574_1","spec":{"dir":"{{HOME}}/project","title":"ok","name":"ok","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc5069effePmC2Yqdc7HK5qK","round":{"n":1,"prompt":{"text":"Be ok. @@s1@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43afa17001ixmAy1jKhg4EOs","text":"完成 <a & b> ''quoted''\nsecond line","answer":"完成 <a & b> ''quoted''\nsecond line","complete":true,"finish":"stop","actions":{"bash":1,"read":1},"tokens":36,"spins":1,"upstream":"idle"},"started_at":1798320093.660434,"ended_at":1798320104.760927,"status":"ok","changed":[{"path":"note.txt","status":"added","additions":1,"deletions":0}]},"updated_at":1798320104.760927}
');
INSERT INTO tasks VALUES ('task_c893569f61cd_1', 'run_c893569f61cd', 1, '{{HOME}}/project', '{{HOME}}/project', 'parent', 'finished', 0, 1, 1, 1798320108.0991271, '{"id":"task_c893569f61cd_1","spec":{"dir":"{{HOME}}/project","title":"parent","name":"parent","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"model":"mock/alt","agent":"build","timeout":900,"parallel":6},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc4d987ffeBeHUYBhEtVCRqZ","round":{"n":1,"prompt":{"text":"Be parent. @@s5@@","source":"order"},"model":"mock/alt","model_source":"explicit","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b26ff001OZKyQ856fplvDf","text":"the child is done","answer":"the child is done","complete":true,"finish":"stop","actions":{"task":1},"tokens":36,"spins":1,"upstream":"idle"},"started_at":1798320105.166148,"ended_at":1798320108.099127,"status":"ok","changed":[]},"updated_at":1798320108.099127}
');
INSERT INTO tasks VALUES ('task_31d63ff1bc50_1', 'run_31d63ff1bc50', 1, '{{HOME}}/plain', '{{HOME}}/project', 'outside-git', 'finished', 0, 1, 1, 1798320116.730545, '{"id":"task_31d63ff1bc50_1","spec":{"dir":"{{HOME}}/plain","title":"outside-git","name":"outside-git","project":"{{HOME}}/plain","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"read_only":true,"max_tokens":9000},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc4bd8effe344BYAVb4PzZ2p","round":{"n":1,"prompt":{"text":"Be outside-git. @@s7@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b42b50016ioK4hfJOozrqq","text":"looked","answer":"looked","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320112.281574,"ended_at":1798320116.730545,"status":"ok","changed":null},"updated_at":1798320116.730545}
');
INSERT INTO tasks VALUES ('task_75d8ae68b43e_1', 'run_75d8ae68b43e', 1, '{{HOME}}/project', '{{HOME}}/project', 'check-passed', 'finished', 0, 1, 1, 1798320118.002743, '{"id":"task_75d8ae68b43e_1","spec":{"dir":"{{HOME}}/project","title":"check-passed","name":"check-passed","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"check":"echo passed","rounds":3},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc4ab5bffeiuIyq7UzqaHwU1","round":{"n":1,"prompt":{"text":"Be check-passed. @@s8@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b55260016xgeBUOJMne7fz","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320116.947194,"ended_at":1798320118.002743,"status":"ok","changed":[],"check":{"command":"echo passed","exit_code":0,"output":"passed"}},"updated_at":1798320118.002743}
');
INSERT INTO tasks VALUES ('task_2644a9bc58f7_1', 'run_2644a9bc58f7', 1, '{{HOME}}/project', '{{HOME}}/project', 'check-failed', 'finished', 0, 1, 1, 1798320120.272512, '{"id":"task_2644a9bc58f7_1","spec":{"dir":"{{HOME}}/project","title":"check-failed","name":"check-failed","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"check":"echo broken; exit 3","rounds":2},"stage":"ended","outcome":"failed","fault":{"kind":"check","code":"task.check","args":{"code":"3","command":"echo broken; exit 3","round":"2"}},"ends":1,"session":"ses_d4bc4a678ffek624LDui42QqLS","round":{"n":2,"prompt":{"text":"The work is not done. This check exited with code 3:\n\necho broken; exit 3\n\nThe end of its output:\n\nbroken\n\nFix the cause. Do not weaken or remove the check or its tests.","source":"fix"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b5a45001G3NOF3feHci7NQ","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b5d740013RyHHaa70Y53U9","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320119.124757,"ended_at":1798320120.272512,"status":"failed","fault":{"kind":"check","code":"task.check","args":{"code":"3","command":"echo broken; exit 3","round":"2"}},"changed":[],"check":{"command":"echo broken; exit 3","exit_code":3,"output":"broken"}},"checks":2,"updated_at":1798320120.272512}
');
INSERT INTO tasks VALUES ('task_6c25af2096c7_1', 'run_6c25af2096c7', 1, '{{HOME}}/project', '{{HOME}}/project', 'schema-repaired', 'finished', 0, 1, 1, 1798320122.19048, '{"id":"task_6c25af2096c7_1","spec":{"dir":"{{HOME}}/project","title":"schema-repaired","name":"schema-repaired","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"schema":{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc49d83ffegzMlNeb7uunp04","round":{"n":2,"prompt":{"text":"Your reply did not hold JSON that fits the schema: no JSON found\nReply again with only the corrected JSON.","source":"repair"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b63e80017ZlcYLV5ptVjy3","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b66a4001tZ8iNA8pg4eQiM","text":"{\"n\": 1}","answer":"{\"n\": 1}","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320121.484564,"ended_at":1798320122.19048,"status":"ok","changed":[],"output":{"n":1}},"tried":["repair"],"updated_at":1798320122.19048}
');
INSERT INTO tasks VALUES ('task_2db19593ae1d_1', 'run_2db19593ae1d', 1, '{{HOME}}/project', '{{HOME}}/project', 'schema-wrong', 'finished', 0, 1, 1, 1798320123.4703541, '{"id":"task_2db19593ae1d_1","spec":{"dir":"{{HOME}}/project","title":"schema-wrong","name":"schema-wrong","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"schema":{"type":"object","required":["n"],"properties":{"n":{"type":"integer"}}}},"stage":"ended","outcome":"incomplete","fault":{"kind":"schema","code":"task.schema","args":{"cause":"validating root: validating /properties/n: type: one has type \"string\", want \"integer\""}},"ends":1,"session":"ses_d4bc49644ffeaB0aWMpBXz9WQD","round":{"n":2,"prompt":{"text":"Your reply did not hold JSON that fits the schema: validating root: validating /properties/n: type: one has type \"string\", want \"integer\"\nReply again with only the corrected JSON.","source":"repair"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b6a4c001p2fs8aVPtJ7DzD","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b6c74001hOgOuJJVUXXAkf","text":"{\"n\": \"one\"}","answer":"{\"n\": \"one\"}","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320122.972003,"ended_at":1798320123.470354,"status":"incomplete","fault":{"kind":"schema","code":"task.schema","args":{"cause":"validating root: validating /properties/n: type: one has type \"string\", want \"integer\""}},"changed":[]},"tried":["repair"],"updated_at":1798320123.470354}
');
INSERT INTO tasks VALUES ('task_9dff67742b3c_1', 'run_9dff67742b3c', 1, '{{HOME}}/project', '{{HOME}}/project', 'timed-out', 'finished', 0, 1, 1, 1798320125.820564, '{"id":"task_9dff67742b3c_1","spec":{"dir":"{{HOME}}/project","title":"timed-out","name":"timed-out","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":2,"parallel":6},"stage":"ended","outcome":"timeout","fault":{"kind":"timeout","code":"task.timeout","args":{"seconds":"2"}},"ends":1,"session":"ses_d4bc490f7ffeRw9MNiTnk0cW2t","round":{"n":1,"prompt":{"text":"Be timed-out. @@s12@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b6f30001nFIc66sUj5ud9u","text":"Let me see","answer":"Let me see","spins":1,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320123.677493,"ended_at":1798320125.820564,"status":"timeout","fault":{"kind":"timeout","code":"task.timeout","args":{"seconds":"2"}},"changed":[]},"updated_at":1798320125.820564}
');
INSERT INTO tasks VALUES ('task_ee3d54056880_1', 'run_ee3d54056880', 1, '{{HOME}}/project', '{{HOME}}/project', 'over-budget', 'finished', 0, 1, 1, 1798320127.3626759, '{"id":"task_ee3d54056880_1","spec":{"dir":"{{HOME}}/project","title":"over-budget","name":"over-budget","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"max_steps":1},"stage":"ended","outcome":"incomplete","fault":{"kind":"budget","code":"task.max_steps","args":{"limit":"1"}},"ends":1,"session":"ses_d4bc48835ffeuROjpg3iHKqK33","round":{"n":1,"prompt":{"text":"Be over-budget. @@s13@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b7810001yFJ8pOM7IkE4Ox","actions":{"bash":2},"tokens":12,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320125.951656,"ended_at":1798320127.362676,"status":"incomplete","fault":{"kind":"budget","code":"task.max_steps","args":{"limit":"1"}},"changed":[]},"updated_at":1798320127.362676}
');
INSERT INTO tasks VALUES ('task_bf854d6d0921_1', 'run_bf854d6d0921', 1, '{{HOME}}/project', '{{HOME}}/project', 'unread', 'finished', 0, 1, 0, 1798320128.590375, '{"id":"task_bf854d6d0921_1","spec":{"dir":"{{HOME}}/project","title":"unread","name":"unread","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc48204ffeHZSz4XbIzulrdA","round":{"n":1,"prompt":{"text":"Be unread. @@s16@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b7e7a001vU06EVzRMRNv07","text":"nobody has read this","answer":"nobody has read this","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320127.528241,"ended_at":1798320128.590375,"status":"ok","changed":[]},"updated_at":1798320128.590375}
');
INSERT INTO tasks VALUES ('task_f506f68e025c_1', 'run_f506f68e025c', 1, '{{HOME}}/project', '{{HOME}}/project', 'cancelled', 'finished', 0, 1, 0, 1798320129.3807969, '{"id":"task_f506f68e025c_1","spec":{"dir":"{{HOME}}/project","title":"cancelled","name":"cancelled","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"ended","outcome":"cancelled","ends":1,"session":"ses_d4bc47cdcffenVivi23fihIEmX","round":{"n":1,"prompt":{"text":"Be cancelled. @@s17@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8355001fmKk9xLvgro51n","text":"Let me see","answer":"Let me see","spins":1,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320128.834834,"ended_at":1798320129.380797,"status":"cancelled","changed":[]},"updated_at":1798320129.380797}
');
INSERT INTO tasks VALUES ('task_de6e199f46c6_1', 'run_de6e199f46c6', 1, '{{HOME}}/project', '{{HOME}}/project', 'rounds', 'finished', 0, 2, 2, 1798320131.2637861, '{"id":"task_de6e199f46c6_1","spec":{"dir":"{{HOME}}/project","title":"rounds","name":"rounds","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"ended","outcome":"ok","ends":2,"session":"ses_d4bc47a6effeovgTNnJiVqQppG","round":{"n":3,"prompt":{"text":"@@s20@@","source":"order"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b8842001fswREUKC3bFHUA","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8a95001TgRitpc3eS015o","text":"third answer","answer":"third answer","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320130.691051,"ended_at":1798320131.263786,"status":"ok","changed":[]},"updated_at":1798320131.263786}
');
INSERT INTO tasks VALUES ('task_934d30ad64c8_1', 'run_934d30ad64c8', 1, '{{HOME}}/project', '{{HOME}}/project', 'held', 'finished', 0, 1, 0, 1798320131.662324, '{"id":"task_934d30ad64c8_1","spec":{"dir":"{{HOME}}/project","title":"held","name":"held","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"ended","outcome":"failed","fault":{"kind":"provider","code":"engine.provider","args":{"cause":"HTTP 400: the provider says no","log":"{{HOME}}/state/engines/0807a92a-983d785548a7/serve.log"},"engine":{"name":"APIError","data":{"message":"the provider says no","statusCode":400,"isRetryable":false,"responseHeaders":{"content-length":"54","content-type":"application/json","date":"Sat, 26 Dec 2026 21:22:11 GMT"},"responseBody":"{\"error\":{\"message\":\"the provider says no\",\"code\":\"\"}}","metadata":{"url":"http://127.0.0.1:46595/v1/chat/completions"}}}},"ends":1,"pending":[{"text":"the held follow-up","source":"follow_up"}],"session":"ses_d4bc472fbffex8TZgtTwAPykGF","round":{"n":1,"prompt":{"text":"Be held. @@s21@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8d3e001R873tOH1x02YDH","spins":1,"upstream":"idle"},"started_at":1798320131.378731,"ended_at":1798320131.662324,"status":"failed","fault":{"kind":"provider","code":"engine.provider","args":{"cause":"HTTP 400: the provider says no","log":"{{HOME}}/state/engines/0807a92a-983d785548a7/serve.log"},"engine":{"name":"APIError","data":{"message":"the provider says no","statusCode":400,"isRetryable":false,"responseHeaders":{"content-length":"54","content-type":"application/json","date":"Sat, 26 Dec 2026 21:22:11 GMT"},"responseBody":"{\"error\":{\"message\":\"the provider says no\",\"code\":\"\"}}","metadata":{"url":"http://127.0.0.1:46595/v1/chat/completions"}}}},"changed":[]},"updated_at":1798320131.662324}
');
INSERT INTO tasks VALUES ('task_b083431bbb93_1', 'run_b083431bbb93', 1, '{{HOME}}/project', '{{HOME}}/project', 'unapplied', 'finished', 0, 1, 1, 1798320140.56634, '{"id":"task_b083431bbb93_1","spec":{"dir":"{{HOME}}/project","title":"unapplied","name":"unapplied","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"worktree":true,"setup":"echo made >by-setup.txt"},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc46470ffe0Jo5s61elWeqf7","round":{"n":1,"prompt":{"text":"Be unapplied. @@s22@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b9bee001Ppd0VP7jJyGM23","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320135.11347,"ended_at":1798320140.56634,"status":"ok","changed":[{"path":"blob.bin","status":"added","additions":0,"deletions":0},{"path":"doomed.txt","status":"deleted","additions":0,"deletions":1},{"path":"link","status":"added","additions":1,"deletions":0},{"path":"new-name.txt","status":"renamed","additions":0,"deletions":0,"from":"old-name.txt"},{"path":"numbers.txt","status":"modified","additions":1,"deletions":1},{"path":"run.sh","status":"added","additions":1,"deletions":0},{"path":"untracked.txt","status":"modified","additions":1,"deletions":0}]},"updated_at":1798320140.56634}
');
INSERT INTO tasks VALUES ('task_b78e33eed54c_1', 'run_b78e33eed54c', 1, '{{HOME}}/project', '{{HOME}}/project', 'partly-applied', 'finished', 0, 2, 2, 1798320150.030369, '{"id":"task_b78e33eed54c_1","spec":{"dir":"{{HOME}}/project/lib","title":"partly-applied","name":"partly-applied","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"worktree":true},"stage":"ended","outcome":"ok","ends":2,"session":"ses_d4bc443e0ffeiuUKKMvfEK5BSZ","round":{"n":2,"prompt":{"text":"@@s26@@","source":"order"},"model":"mock/m","model_source":"session","anchor":"msg_2b43bcbbb00148l4awUG7bL7Ym","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43bd00f00138yb1gmVhQ4ox8","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320148.475339,"ended_at":1798320150.030369,"status":"ok","changed":[{"path":"lib/code.txt","status":"modified","additions":2,"deletions":0},{"path":"lib/first.txt","status":"added","additions":1,"deletions":0},{"path":"lib/second.txt","status":"added","additions":1,"deletions":0}]},"updated_at":1798320150.030369}
');
INSERT INTO tasks VALUES ('task_3f0bfc9dd46f_1', 'run_3f0bfc9dd46f', 1, '{{HOME}}/project', '{{HOME}}/project', 'conflicting', 'finished', 0, 1, 1, 1798320158.1239121, '{"id":"task_3f0bfc9dd46f_1","spec":{"dir":"{{HOME}}/project","title":"conflicting","name":"conflicting","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"worktree":true},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc41db7ffeIXJPywNVPiR8L0","round":{"n":1,"prompt":{"text":"Be conflicting. @@s28@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43be293001wp2vArwScgGHWt","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320153.213745,"ended_at":1798320158.123912,"status":"ok","changed":[{"path":"numbers.txt","status":"modified","additions":1,"deletions":1},{"path":"shared.txt","status":"modified","additions":1,"deletions":1}]},"updated_at":1798320158.123912}
');
INSERT INTO tasks VALUES ('task_0147342f93b5_1', 'run_0147342f93b5', 1, '{{HOME}}/project', '{{HOME}}/project', 'applied', 'finished', 0, 1, 1, 1798320165.874891, '{"id":"task_0147342f93b5_1","spec":{"dir":"{{HOME}}/project","title":"applied","name":"applied","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"worktree":true},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc3feeefferqCHz0XwTltnhN","round":{"n":1,"prompt":{"text":"Be applied. @@s30@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c015c001WLauDYbfZCLNdw","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320161.088642,"ended_at":1798320165.874891,"status":"ok","changed":[{"path":"applied.txt","status":"added","additions":1,"deletions":0}]},"updated_at":1798320165.874891}
');
INSERT INTO tasks VALUES ('task_b1ba4795a456_1', 'run_b1ba4795a456', 1, '{{HOME}}/project', '{{HOME}}/project', 'discarded', 'finished', 0, 1, 1, 1798320176.445308, '{"id":"task_b1ba4795a456_1","spec":{"dir":"{{HOME}}/project","title":"discarded","name":"discarded","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"worktree":true},"stage":"ended","outcome":"ok","ends":1,"session":"ses_d4bc3dc9bffeCHcgAYt4Rx8Ifa","round":{"n":1,"prompt":{"text":"Be discarded. @@s32@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c23d400173Y5gT081Uvdbr","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320169.897058,"ended_at":1798320176.253859,"status":"ok","changed":[{"path":"unwanted.txt","status":"added","additions":1,"deletions":0}]},"discarded":true,"updated_at":1798320176.445308}
');
INSERT INTO tasks VALUES ('task_d7dc9089d6d6_1', 'run_d7dc9089d6d6', 1, '{{HOME}}/project', '{{HOME}}/project', 'crashed', 'live', 0, 0, 0, 1798320186.5887981, '{"id":"task_d7dc9089d6d6_1","spec":{"dir":"{{HOME}}/project","title":"crashed","name":"crashed","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":1,"worktree":true},"stage":"running","ends":0,"has_slot":true,"session":"ses_d4bc3b272ffee9WIqeu2htHUw0","round":{"n":1,"prompt":{"text":"Be crashed. @@s34@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c4df1001u75j9pRT3Ba8yO","text":"Let me see","answer":"Let me see","actions":{"bash":1},"tokens":12,"activity":{"calls":[{"kind":"tool","child":false,"tool":"bash","text":"echo half >half-done.txt","state":"completed","exit_code":0,"at":1798320185.577}],"repeated":"","repeats":0},"upstream":"busy"},"started_at":1798320180.692803,"changed":null},"open":true,"updated_at":1798320186.588798}
');
INSERT INTO tasks VALUES ('task_d7dc9089d6d6_2', 'run_d7dc9089d6d6', 2, '{{HOME}}/project', '{{HOME}}/project', 'queued', 'live', 0, 0, 0, 1798320176.68329, '{"id":"task_d7dc9089d6d6_2","spec":{"dir":"{{HOME}}/project","title":"queued","name":"queued","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":1,"worktree":true},"stage":"preparing","ends":0,"pending":[{"text":"Be queued. @@[{\"text\":\"done\"}]@@","source":"order"}],"round":{"n":0,"prompt":{"text":"Be queued. @@[{\"text\":\"done\"}]@@","source":"order"},"report":{},"changed":null},"updated_at":1798320176.68329}
');
INSERT INTO tasks VALUES ('task_36d2964a17ec_1', 'run_36d2964a17ec', 1, '{{HOME}}/project', '{{HOME}}/project', 'checking', 'live', 0, 0, 0, 1798320194.9969389, '{"id":"task_36d2964a17ec_1","spec":{"dir":"{{HOME}}/project","title":"checking","name":"checking","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"check":"sleep 600","rounds":3},"stage":"checking","ends":0,"has_slot":true,"session":"ses_d4bc38c3bffe0aVUPdQX1KXqZo","round":{"n":1,"prompt":{"text":"Be checking. @@s36@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c742d001XIVX6oprfq5pH1","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"activity":{"calls":[],"repeated":"","repeats":0},"upstream":"idle"},"started_at":1798320190.457162,"changed":[]},"open":true,"updated_at":1798320194.996939}
');
INSERT INTO tasks VALUES ('task_1239263936ae_1', 'run_1239263936ae', 1, '{{HOME}}/project', '{{HOME}}/project', 'asking', 'live', 1, 0, 0, 1798320197.6372931, '{"id":"task_1239263936ae_1","spec":{"dir":"{{HOME}}/project","title":"asking","name":"asking","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6,"ask":true},"stage":"running","ends":0,"has_slot":true,"asks":[{"id":"que_2b43c8f07001tKooaLzpIvp8IF","kind":"question","text":"Which?","options":["A"]}],"session":"ses_d4bc37876ffe3xSyF2EkDZK72x","round":{"n":1,"prompt":{"text":"Be asking. @@s37@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c882f001pjjsw6sO5aCmAy","actions":{"question":1},"activity":{"calls":[{"kind":"tool","child":false,"tool":"question","text":"{\"questions\":[{\"header\":\"Choice\",\"options\":[{\"description\":\"a\",\"label\":\"A\"}],\"question\":\"Which?\"}]}","state":"running","at":1798320197.536}],"repeated":"","repeats":0},"upstream":"busy"},"started_at":1798320195.514044,"changed":null},"open":true,"updated_at":1798320197.637293}
');
INSERT INTO tasks VALUES ('task_a036bc62b5cc_1', 'run_a036bc62b5cc', 1, '{{HOME}}/project', '{{HOME}}/project', 'retrying', 'live', 0, 0, 0, 1798320198.6726041, '{"id":"task_a036bc62b5cc_1","spec":{"dir":"{{HOME}}/project","title":"retrying","name":"retrying","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"running","ends":0,"has_slot":true,"session":"ses_d4bc36fbaffeqWl14cgdMu2lGD","round":{"n":1,"prompt":{"text":"Be retrying. @@s39@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c91c30010U0RDjRvQ3wy22","activity":{"calls":[],"repeated":"","repeats":0},"upstream":"retry","retry":{"attempt":1,"message":"rate limit exceeded","next":1798320798.589,"rate_limited":true}},"started_at":1798320197.814507,"changed":null},"open":true,"updated_at":1798320198.672604}
');
INSERT INTO tasks VALUES ('task_ac3a1c4c6655_1', 'run_ac3a1c4c6655', 1, '{{HOME}}/project', '{{HOME}}/project', 'interrupting', 'live', 0, 0, 0, 1798320201.169883, '{"id":"task_ac3a1c4c6655_1","spec":{"dir":"{{HOME}}/project","title":"interrupting","name":"interrupting","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"running","ends":0,"halt":"command","has_slot":true,"commands":[{"id":"cmd_aa807ad51a6a","task_id":"task_ac3a1c4c6655_1","verb":"send","text":"the pending text"}],"session":"ses_d4bc36aa0ffeRPbal3oVDurrJ5","round":{"n":1,"prompt":{"text":"Be interrupting. @@s40@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c95bb001POltzoc7N7cGAZ","text":"Let me see","answer":"Let me see","activity":{"calls":[],"repeated":"","repeats":0},"upstream":"busy"},"started_at":1798320199.046556,"changed":null},"open":true,"updated_at":1798320201.169883}
');
INSERT INTO tasks VALUES ('task_5301b79ab29c_1', 'run_5301b79ab29c', 1, '{{HOME}}/project', '{{HOME}}/project', 'backing-off', 'live', 0, 0, 0, 1798320201.0448179, '{"id":"task_5301b79ab29c_1","spec":{"dir":"{{HOME}}/project","title":"backing-off","name":"backing-off","project":"{{HOME}}/project","origin":"{{HOME}}/project","engine":{"name":"opencode","path":"{{HOME}}/bin/opencode"},"timeout":900,"parallel":6},"stage":"holding","ends":0,"has_slot":true,"pending":[{"text":"Be backing-off. @@s41@@","source":"order"}],"session":"ses_d4bc3675effeK4pWLDHoIROkSC","round":{"n":0,"prompt":{"text":"Be backing-off. @@s41@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c9902001DVK8D2yUXMzta7","spins":1,"activity":{"calls":[],"repeated":"","repeats":0},"upstream":"idle","fault":{"kind":"rate_limit","code":"engine.rate_limit","args":{"cause":"HTTP 400: New session request rate exceeded","log":"{{HOME}}/state/engines/0807a92a-983d785548a7/serve.log"},"engine":{"name":"APIError","data":{"message":"New session request rate exceeded","statusCode":400,"isRetryable":false,"responseHeaders":{"content-length":"67","content-type":"application/json","date":"Sat, 26 Dec 2026 21:23:20 GMT"},"responseBody":"{\"error\":{\"message\":\"New session request rate exceeded\",\"code\":\"\"}}","metadata":{"url":"http://127.0.0.1:46595/v1/chat/completions"}}}},"refused":true},"started_at":1798320199.896728,"changed":[]},"resends":1,"hold_until":1798320261.044818,"updated_at":1798320201.044818}
');
INSERT INTO finished VALUES ('', 18);
INSERT INTO finished VALUES ('{{HOME}}/plain', 1);
INSERT INTO finished VALUES ('{{HOME}}/project', 17);
INSERT INTO rounds VALUES ('task_c753357eb574_1', 1, '{"n":1,"prompt":{"text":"Be ok. @@s1@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43afa17001ixmAy1jKhg4EOs","text":"完成 <a & b> ''quoted''\nsecond line","answer":"完成 <a & b> ''quoted''\nsecond line","complete":true,"finish":"stop","actions":{"bash":1,"read":1},"tokens":36,"spins":1,"upstream":"idle"},"started_at":1798320093.660434,"ended_at":1798320104.760927,"status":"ok","changed":[{"path":"note.txt","status":"added","additions":1,"deletions":0}]}
');
INSERT INTO rounds VALUES ('task_c893569f61cd_1', 1, '{"n":1,"prompt":{"text":"Be parent. @@s5@@","source":"order"},"model":"mock/alt","model_source":"explicit","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b26ff001OZKyQ856fplvDf","text":"the child is done","answer":"the child is done","complete":true,"finish":"stop","actions":{"task":1},"tokens":36,"spins":1,"upstream":"idle"},"started_at":1798320105.166148,"ended_at":1798320108.099127,"status":"ok","changed":[]}
');
INSERT INTO rounds VALUES ('task_31d63ff1bc50_1', 1, '{"n":1,"prompt":{"text":"Be outside-git. @@s7@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b42b50016ioK4hfJOozrqq","text":"looked","answer":"looked","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320112.281574,"ended_at":1798320116.730545,"status":"ok","changed":null}
');
INSERT INTO rounds VALUES ('task_75d8ae68b43e_1', 1, '{"n":1,"prompt":{"text":"Be check-passed. @@s8@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b55260016xgeBUOJMne7fz","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320116.947194,"ended_at":1798320118.002743,"status":"ok","changed":[],"check":{"command":"echo passed","exit_code":0,"output":"passed"}}
');
INSERT INTO rounds VALUES ('task_2644a9bc58f7_1', 1, '{"n":1,"prompt":{"text":"Be check-failed. @@s9@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b59ea001UPfyGeuKKobZPe","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320118.220579,"ended_at":1798320118.996759,"status":"failed","fault":{"kind":"check","code":"task.check","args":{"code":"3","command":"echo broken; exit 3","round":"1"}},"changed":[],"check":{"command":"echo broken; exit 3","exit_code":3,"output":"broken"}}
');
INSERT INTO rounds VALUES ('task_2644a9bc58f7_1', 2, '{"n":2,"prompt":{"text":"The work is not done. This check exited with code 3:\n\necho broken; exit 3\n\nThe end of its output:\n\nbroken\n\nFix the cause. Do not weaken or remove the check or its tests.","source":"fix"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b5a45001G3NOF3feHci7NQ","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b5d740013RyHHaa70Y53U9","text":"fixed","answer":"fixed","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320119.124757,"ended_at":1798320120.272512,"status":"failed","fault":{"kind":"check","code":"task.check","args":{"code":"3","command":"echo broken; exit 3","round":"2"}},"changed":[],"check":{"command":"echo broken; exit 3","exit_code":3,"output":"broken"}}
');
INSERT INTO rounds VALUES ('task_6c25af2096c7_1', 1, '{"n":1,"prompt":{"text":"Be schema-repaired. @@s10@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b63400018kTODJi7NxYaC2","text":"one","answer":"one","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320120.503858,"ended_at":1798320121.40876,"status":"incomplete","fault":{"kind":"schema","code":"task.schema","args":{"cause":"no JSON found"}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_6c25af2096c7_1', 2, '{"n":2,"prompt":{"text":"Your reply did not hold JSON that fits the schema: no JSON found\nReply again with only the corrected JSON.","source":"repair"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b63e80017ZlcYLV5ptVjy3","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b66a4001tZ8iNA8pg4eQiM","text":"{\"n\": 1}","answer":"{\"n\": 1}","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320121.484564,"ended_at":1798320122.19048,"status":"ok","changed":[],"output":{"n":1}}
');
INSERT INTO rounds VALUES ('task_2db19593ae1d_1', 1, '{"n":1,"prompt":{"text":"Be schema-wrong. @@s11@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b69fd001ejhK6hpI6FcM7K","text":"{\"n\": \"one\"}","answer":"{\"n\": \"one\"}","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320122.34708,"ended_at":1798320122.908561,"status":"incomplete","fault":{"kind":"schema","code":"task.schema","args":{"cause":"validating root: validating /properties/n: type: one has type \"string\", want \"integer\""}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_2db19593ae1d_1', 2, '{"n":2,"prompt":{"text":"Your reply did not hold JSON that fits the schema: validating root: validating /properties/n: type: one has type \"string\", want \"integer\"\nReply again with only the corrected JSON.","source":"repair"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b6a4c001p2fs8aVPtJ7DzD","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b6c74001hOgOuJJVUXXAkf","text":"{\"n\": \"one\"}","answer":"{\"n\": \"one\"}","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320122.972003,"ended_at":1798320123.470354,"status":"incomplete","fault":{"kind":"schema","code":"task.schema","args":{"cause":"validating root: validating /properties/n: type: one has type \"string\", want \"integer\""}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_9dff67742b3c_1', 1, '{"n":1,"prompt":{"text":"Be timed-out. @@s12@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b6f30001nFIc66sUj5ud9u","text":"Let me see","answer":"Let me see","spins":1,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320123.677493,"ended_at":1798320125.820564,"status":"timeout","fault":{"kind":"timeout","code":"task.timeout","args":{"seconds":"2"}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_ee3d54056880_1', 1, '{"n":1,"prompt":{"text":"Be over-budget. @@s13@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b7810001yFJ8pOM7IkE4Ox","actions":{"bash":2},"tokens":12,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320125.951656,"ended_at":1798320127.362676,"status":"incomplete","fault":{"kind":"budget","code":"task.max_steps","args":{"limit":"1"}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_bf854d6d0921_1', 1, '{"n":1,"prompt":{"text":"Be unread. @@s16@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b7e7a001vU06EVzRMRNv07","text":"nobody has read this","answer":"nobody has read this","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320127.528241,"ended_at":1798320128.590375,"status":"ok","changed":[]}
');
INSERT INTO rounds VALUES ('task_f506f68e025c_1', 1, '{"n":1,"prompt":{"text":"Be cancelled. @@s17@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8355001fmKk9xLvgro51n","text":"Let me see","answer":"Let me see","spins":1,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320128.834834,"ended_at":1798320129.380797,"status":"cancelled","changed":[]}
');
INSERT INTO rounds VALUES ('task_de6e199f46c6_1', 1, '{"n":1,"prompt":{"text":"Be rounds. @@s18@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b85c4001S6l7IcldmlZGND","text":"Let me see","answer":"Let me see","spins":1,"upstream":"idle","abort":{"name":"MessageAbortedError","data":{"message":"Aborted"}}},"started_at":1798320129.459433,"ended_at":1798320129.966266,"status":"interrupted","changed":[]}
');
INSERT INTO rounds VALUES ('task_de6e199f46c6_1', 2, '{"n":2,"prompt":{"text":"@@s19@@","source":"order"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b8619001md8kbJe246yui6","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8811001ZNVo0WIUoQD823","text":"second answer","answer":"second answer","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320129.971094,"ended_at":1798320130.596548,"status":"ok","changed":[]}
');
INSERT INTO rounds VALUES ('task_de6e199f46c6_1', 3, '{"n":3,"prompt":{"text":"@@s20@@","source":"order"},"model":"mock/m","model_source":"session","anchor":"msg_2b43b8842001fswREUKC3bFHUA","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8a95001TgRitpc3eS015o","text":"third answer","answer":"third answer","complete":true,"finish":"stop","tokens":12,"spins":1,"upstream":"idle"},"started_at":1798320130.691051,"ended_at":1798320131.263786,"status":"ok","changed":[]}
');
INSERT INTO rounds VALUES ('task_934d30ad64c8_1', 1, '{"n":1,"prompt":{"text":"Be held. @@s21@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b8d3e001R873tOH1x02YDH","spins":1,"upstream":"idle"},"started_at":1798320131.378731,"ended_at":1798320131.662324,"status":"failed","fault":{"kind":"provider","code":"engine.provider","args":{"cause":"HTTP 400: the provider says no","log":"{{HOME}}/state/engines/0807a92a-983d785548a7/serve.log"},"engine":{"name":"APIError","data":{"message":"the provider says no","statusCode":400,"isRetryable":false,"responseHeaders":{"content-length":"54","content-type":"application/json","date":"Sat, 26 Dec 2026 21:22:11 GMT"},"responseBody":"{\"error\":{\"message\":\"the provider says no\",\"code\":\"\"}}","metadata":{"url":"http://127.0.0.1:46595/v1/chat/completions"}}}},"changed":[]}
');
INSERT INTO rounds VALUES ('task_b083431bbb93_1', 1, '{"n":1,"prompt":{"text":"Be unapplied. @@s22@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43b9bee001Ppd0VP7jJyGM23","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320135.11347,"ended_at":1798320140.56634,"status":"ok","changed":[{"path":"blob.bin","status":"added","additions":0,"deletions":0},{"path":"doomed.txt","status":"deleted","additions":0,"deletions":1},{"path":"link","status":"added","additions":1,"deletions":0},{"path":"new-name.txt","status":"renamed","additions":0,"deletions":0,"from":"old-name.txt"},{"path":"numbers.txt","status":"modified","additions":1,"deletions":1},{"path":"run.sh","status":"added","additions":1,"deletions":0},{"path":"untracked.txt","status":"modified","additions":1,"deletions":0}]}
');
INSERT INTO rounds VALUES ('task_b78e33eed54c_1', 1, '{"n":1,"prompt":{"text":"Be partly-applied. @@s24@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43bbc55001awlvZ5cR8iWsgx","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320143.429481,"ended_at":1798320148.196404,"status":"ok","changed":[{"path":"lib/code.txt","status":"modified","additions":1,"deletions":0},{"path":"lib/first.txt","status":"added","additions":1,"deletions":0}]}
');
INSERT INTO rounds VALUES ('task_b78e33eed54c_1', 2, '{"n":2,"prompt":{"text":"@@s26@@","source":"order"},"model":"mock/m","model_source":"session","anchor":"msg_2b43bcbbb00148l4awUG7bL7Ym","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43bd00f00138yb1gmVhQ4ox8","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320148.475339,"ended_at":1798320150.030369,"status":"ok","changed":[{"path":"lib/code.txt","status":"modified","additions":2,"deletions":0},{"path":"lib/first.txt","status":"added","additions":1,"deletions":0},{"path":"lib/second.txt","status":"added","additions":1,"deletions":0}]}
');
INSERT INTO rounds VALUES ('task_3f0bfc9dd46f_1', 1, '{"n":1,"prompt":{"text":"Be conflicting. @@s28@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43be293001wp2vArwScgGHWt","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320153.213745,"ended_at":1798320158.123912,"status":"ok","changed":[{"path":"numbers.txt","status":"modified","additions":1,"deletions":1},{"path":"shared.txt","status":"modified","additions":1,"deletions":1}]}
');
INSERT INTO rounds VALUES ('task_0147342f93b5_1', 1, '{"n":1,"prompt":{"text":"Be applied. @@s30@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c015c001WLauDYbfZCLNdw","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320161.088642,"ended_at":1798320165.874891,"status":"ok","changed":[{"path":"applied.txt","status":"added","additions":1,"deletions":0}]}
');
INSERT INTO rounds VALUES ('task_b1ba4795a456_1', 1, '{"n":1,"prompt":{"text":"Be discarded. @@s32@@","source":"order"},"model":"mock/m","model_source":"provider_default","mark":"0807a92a-983d785548a7","report":{"message_id":"msg_2b43c23d400173Y5gT081Uvdbr","text":"edited","answer":"edited","complete":true,"finish":"stop","actions":{"bash":1},"tokens":24,"spins":1,"upstream":"idle"},"started_at":1798320169.897058,"ended_at":1798320176.253859,"status":"ok","changed":[{"path":"unwanted.txt","status":"added","additions":1,"deletions":0}]}
');
INSERT INTO steps VALUES ('task_c753357eb574_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be ok. @@s1@@","at":1798320093.660434}
');
INSERT INTO steps VALUES ('task_c753357eb574_1', 2, 'prt_2b43b15100018nBOjDi5Hevocf', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo note >note.txt; exit 4","state":"completed","exit_code":4,"at":1798320100.8}
');
INSERT INTO steps VALUES ('task_c753357eb574_1', 3, 'prt_2b43b1c4e001dw9et7UiL4JrBm', '{"round":1,"kind":"tool","child":false,"tool":"read","text":"absent.txt","state":"error","error":"File not found: {{HOME}}/project/absent.txt","at":1798320102.677}
');
INSERT INTO steps VALUES ('task_c753357eb574_1', 4, 'prt_2b43b214c001fDV3rSVtkiZFW7', '{"round":1,"kind":"text","child":false,"text":"完成 <a & b> ''quoted''\nsecond line","state":"completed","at":1798320103.757}
');
INSERT INTO steps VALUES ('task_c753357eb574_1', 5, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320104.760927}
');
INSERT INTO steps VALUES ('task_c893569f61cd_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be parent. @@s5@@","at":1798320105.166148}
');
INSERT INTO steps VALUES ('task_c893569f61cd_1', 2, 'prt_2b43b2944001M0Zso67BGTLgBD', '{"round":1,"kind":"tool","child":false,"tool":"task","text":"child","state":"completed","at":1798320106.262}
');
INSERT INTO steps VALUES ('task_c893569f61cd_1', 3, 'prt_2b43b2ca3001kOsXYXlEqezdVO', '{"round":1,"kind":"text","child":true,"text":"from the child","state":"completed","at":1798320106.659}
');
INSERT INTO steps VALUES ('task_c893569f61cd_1', 4, 'prt_2b43b3070001r5g9VNylKAMgI6', '{"round":1,"kind":"text","child":false,"text":"the child is done","state":"completed","at":1798320107.632}
');
INSERT INTO steps VALUES ('task_c893569f61cd_1', 5, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320108.099127}
');
INSERT INTO steps VALUES ('task_31d63ff1bc50_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be outside-git. @@s7@@","at":1798320112.281574}
');
INSERT INTO steps VALUES ('task_31d63ff1bc50_1', 2, 'prt_2b43b46fb001tTrpamgLNJm1XD', '{"round":1,"kind":"text","child":false,"text":"looked","state":"completed","at":1798320113.403}
');
INSERT INTO steps VALUES ('task_31d63ff1bc50_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320116.730545}
');
INSERT INTO steps VALUES ('task_75d8ae68b43e_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be check-passed. @@s8@@","at":1798320116.947194}
');
INSERT INTO steps VALUES ('task_75d8ae68b43e_1', 2, 'prt_2b43b5777001TiiG2I75tYzGyE', '{"round":1,"kind":"text","child":false,"text":"fixed","state":"completed","at":1798320117.623}
');
INSERT INTO steps VALUES ('task_75d8ae68b43e_1', 3, 'check1', '{"round":1,"kind":"check","child":false,"text":"echo passed","exit_code":0,"at":1798320118.002743}
');
INSERT INTO steps VALUES ('task_75d8ae68b43e_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320118.002743}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be check-failed. @@s9@@","at":1798320118.220579}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 2, 'prt_2b43b5b44001rH2Rv5eMAWzWT3', '{"round":1,"kind":"text","child":false,"text":"fixed","state":"completed","at":1798320118.597}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 3, 'check1', '{"round":1,"kind":"check","child":false,"text":"echo broken; exit 3","exit_code":3,"at":1798320118.996759}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"failed","at":1798320118.996759}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 5, 'prompt2', '{"round":2,"kind":"prompt","child":false,"text":"The work is not done. This check exited with code 3:\n\necho broken; exit 3\n\nThe end of its output:\n\nbroken\n\nFix the cause. Do not weaken or remove the check or its tests.","at":1798320119.124757}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 6, 'prt_2b43b5f570014Zc26qHEWX5Bse', '{"round":2,"kind":"text","child":false,"text":"fixed","state":"completed","at":1798320119.639}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 7, 'check2', '{"round":2,"kind":"check","child":false,"text":"echo broken; exit 3","exit_code":3,"at":1798320120.272512}
');
INSERT INTO steps VALUES ('task_2644a9bc58f7_1', 8, 'end2', '{"round":2,"kind":"end","child":false,"text":"","state":"failed","at":1798320120.272512}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be schema-repaired. @@s10@@","at":1798320120.503858}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 2, 'prt_2b43b6501001ZASl9gm3CuBOuQ', '{"round":1,"kind":"text","child":false,"text":"one","state":"completed","at":1798320121.089}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"incomplete","at":1798320121.40876}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 4, 'prompt2', '{"round":2,"kind":"prompt","child":false,"text":"Your reply did not hold JSON that fits the schema: no JSON found\nReply again with only the corrected JSON.","at":1798320121.484564}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 5, 'prt_2b43b6854001AWcqtgrHnE3mrl', '{"round":2,"kind":"text","child":false,"text":"{\"n\": 1}","state":"completed","at":1798320121.94}
');
INSERT INTO steps VALUES ('task_6c25af2096c7_1', 6, 'end2', '{"round":2,"kind":"end","child":false,"text":"","state":"ok","at":1798320122.19048}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be schema-wrong. @@s11@@","at":1798320122.34708}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 2, 'prt_2b43b6b120010UDsx7V6iMR3Mz', '{"round":1,"kind":"text","child":false,"text":"{\"n\": \"one\"}","state":"completed","at":1798320122.642}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"incomplete","at":1798320122.908561}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 4, 'prompt2', '{"round":2,"kind":"prompt","child":false,"text":"Your reply did not hold JSON that fits the schema: validating root: validating /properties/n: type: one has type \"string\", want \"integer\"\nReply again with only the corrected JSON.","at":1798320122.972003}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 5, 'prt_2b43b6d3c00180Dzv2tgwVGE4v', '{"round":2,"kind":"text","child":false,"text":"{\"n\": \"one\"}","state":"completed","at":1798320123.196}
');
INSERT INTO steps VALUES ('task_2db19593ae1d_1', 6, 'end2', '{"round":2,"kind":"end","child":false,"text":"","state":"incomplete","at":1798320123.470354}
');
INSERT INTO steps VALUES ('task_9dff67742b3c_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be timed-out. @@s12@@","at":1798320123.677493}
');
INSERT INTO steps VALUES ('task_9dff67742b3c_1', 2, 'prt_2b43b7034001U8qt71nFEnMhSj', '{"round":1,"kind":"text","child":false,"text":"Let me see","state":"completed","at":1798320123.956}
');
INSERT INTO steps VALUES ('task_9dff67742b3c_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"timeout","at":1798320125.820564}
');
INSERT INTO steps VALUES ('task_ee3d54056880_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be over-budget. @@s13@@","at":1798320125.951656}
');
INSERT INTO steps VALUES ('task_ee3d54056880_1', 2, 'prt_2b43b78d30014G057BkAG04UW5', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"true","state":"completed","exit_code":0,"at":1798320126.281}
');
INSERT INTO steps VALUES ('task_ee3d54056880_1', 3, 'prt_2b43b7b23001ymT7gLmHL0G0Wv', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"true","state":"completed","exit_code":0,"at":1798320126.972}
');
INSERT INTO steps VALUES ('task_ee3d54056880_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"incomplete","at":1798320127.362676}
');
INSERT INTO steps VALUES ('task_bf854d6d0921_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be unread. @@s16@@","at":1798320127.528241}
');
INSERT INTO steps VALUES ('task_bf854d6d0921_1', 2, 'prt_2b43b811f001u16KcBhRPZKlz1', '{"round":1,"kind":"text","child":false,"text":"nobody has read this","state":"completed","at":1798320128.287}
');
INSERT INTO steps VALUES ('task_bf854d6d0921_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320128.590375}
');
INSERT INTO steps VALUES ('task_f506f68e025c_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be cancelled. @@s17@@","at":1798320128.834834}
');
INSERT INTO steps VALUES ('task_f506f68e025c_1', 2, 'prt_2b43b84b6001T970isWUEtpLhl', '{"round":1,"kind":"text","child":false,"text":"Let me see","state":"completed","at":1798320129.206}
');
INSERT INTO steps VALUES ('task_f506f68e025c_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"cancelled","at":1798320129.380797}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be rounds. @@s18@@","at":1798320129.459433}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 2, 'prt_2b43b8709001TMhS14fwE92eZf', '{"round":1,"kind":"text","child":false,"text":"Let me see","state":"completed","at":1798320129.801}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 3, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"interrupted","at":1798320129.966266}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 4, 'prompt2', '{"round":2,"kind":"prompt","child":false,"text":"@@s19@@","at":1798320129.971094}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 5, 'prt_2b43b88fa001AVejcT9XL5EZQJ', '{"round":2,"kind":"text","child":false,"text":"second answer","state":"completed","at":1798320130.299}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 6, 'end2', '{"round":2,"kind":"end","child":false,"text":"","state":"ok","at":1798320130.596548}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 7, 'prompt3', '{"round":3,"kind":"prompt","child":false,"text":"@@s20@@","at":1798320130.691051}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 8, 'prt_2b43b8bd30018OVVD6vsb0haUH', '{"round":3,"kind":"text","child":false,"text":"third answer","state":"completed","at":1798320131.028}
');
INSERT INTO steps VALUES ('task_de6e199f46c6_1', 9, 'end3', '{"round":3,"kind":"end","child":false,"text":"","state":"ok","at":1798320131.263786}
');
INSERT INTO steps VALUES ('task_934d30ad64c8_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be held. @@s21@@","at":1798320131.378731}
');
INSERT INTO steps VALUES ('task_934d30ad64c8_1', 2, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"failed","at":1798320131.662324}
');
INSERT INTO steps VALUES ('task_b083431bbb93_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be unapplied. @@s22@@","at":1798320135.11347}
');
INSERT INTO steps VALUES ('task_b083431bbb93_1', 2, 'prt_2b43baac3001aP6nS7oZnc5Fsr', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"\n\t\tsed -i ''s/^2$/two/'' numbers.txt; git commit -qm ''by the task'' numbers.txt\n\t\tgit mv old-name.txt new-name.txt; rm doomed.txt; echo ''edited by the task'' >>untracked.txt\n\t\tprintf ''\\0\\1\\377'' >blob.bin; echo true >run.sh; chmod +x run.sh; ln -s numbers.txt link; echo ignored >task.log","state":"completed","exit_code":0,"at":1798320139.091}
');
INSERT INTO steps VALUES ('task_b083431bbb93_1', 3, 'prt_2b43baea80014uWDOLtMz1jFDe', '{"round":1,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320139.944}
');
INSERT INTO steps VALUES ('task_b083431bbb93_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320140.56634}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be partly-applied. @@s24@@","at":1798320143.429481}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 2, 'prt_2b43bc9a6001dpuFG8oNnBC51O', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo first >first.txt; echo one >>code.txt","state":"completed","exit_code":0,"at":1798320146.95}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 3, 'prt_2b43bcd3a001KKbj4zKi4JzdVX', '{"round":1,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320147.77}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320148.196404}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 5, 'prompt2', '{"round":2,"kind":"prompt","child":false,"text":"@@s26@@","at":1798320148.475339}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 6, 'prt_2b43bd18f0019Jw6f1sGIkirdd', '{"round":2,"kind":"tool","child":false,"tool":"bash","text":"echo second >second.txt; echo two >>code.txt","state":"completed","exit_code":0,"at":1798320148.933}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 7, 'prt_2b43bd3f0001oA923DgaZk5bzn', '{"round":2,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320149.488}
');
INSERT INTO steps VALUES ('task_b78e33eed54c_1', 8, 'end2', '{"round":2,"kind":"end","child":false,"text":"","state":"ok","at":1798320150.030369}
');
INSERT INTO steps VALUES ('task_3f0bfc9dd46f_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be conflicting. @@s28@@","at":1798320153.213745}
');
INSERT INTO steps VALUES ('task_3f0bfc9dd46f_1', 2, 'prt_2b43bf0c00019QWV1RL3epfl9K', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo ''from the task'' >shared.txt; sed -i ''s/^7$/seven/'' numbers.txt","state":"completed","exit_code":0,"at":1798320156.951}
');
INSERT INTO steps VALUES ('task_3f0bfc9dd46f_1', 3, 'prt_2b43bf41c001EP0kM0TqSEzHd7', '{"round":1,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320157.724}
');
INSERT INTO steps VALUES ('task_3f0bfc9dd46f_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320158.123912}
');
INSERT INTO steps VALUES ('task_0147342f93b5_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be applied. @@s30@@","at":1798320161.088642}
');
INSERT INTO steps VALUES ('task_0147342f93b5_1', 2, 'prt_2b43c0f760010WndLK4CO3LZGc', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo applied >applied.txt","state":"completed","exit_code":0,"at":1798320164.81}
');
INSERT INTO steps VALUES ('task_0147342f93b5_1', 3, 'prt_2b43c1255001clMMoSJHNSfXWl', '{"round":1,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320165.461}
');
INSERT INTO steps VALUES ('task_0147342f93b5_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320165.874891}
');
INSERT INTO steps VALUES ('task_b1ba4795a456_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be discarded. @@s32@@","at":1798320169.897058}
');
INSERT INTO steps VALUES ('task_b1ba4795a456_1', 2, 'prt_2b43c36d8001PV5qfXnb636xxv', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo unwanted >unwanted.txt","state":"completed","exit_code":0,"at":1798320174.902}
');
INSERT INTO steps VALUES ('task_b1ba4795a456_1', 3, 'prt_2b43c3a5a001KA3Djca7B87Zav', '{"round":1,"kind":"text","child":false,"text":"edited","state":"completed","at":1798320175.706}
');
INSERT INTO steps VALUES ('task_b1ba4795a456_1', 4, 'end1', '{"round":1,"kind":"end","child":false,"text":"","state":"ok","at":1798320176.253859}
');
INSERT INTO steps VALUES ('task_d7dc9089d6d6_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be crashed. @@s34@@","at":1798320180.692803}
');
INSERT INTO steps VALUES ('task_d7dc9089d6d6_1', 2, 'prt_2b43c60750015tr5of3SilPpC8', '{"round":1,"kind":"tool","child":false,"tool":"bash","text":"echo half >half-done.txt","state":"completed","exit_code":0,"at":1798320185.577}
');
INSERT INTO steps VALUES ('task_36d2964a17ec_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be checking. @@s36@@","at":1798320190.457162}
');
INSERT INTO steps VALUES ('task_36d2964a17ec_1', 2, 'prt_2b43c84350015psKV07ri57CSa', '{"round":1,"kind":"text","child":false,"text":"fixed","state":"completed","at":1798320194.613}
');
INSERT INTO steps VALUES ('task_1239263936ae_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be asking. @@s37@@","at":1798320195.514044}
');
INSERT INTO steps VALUES ('task_a036bc62b5cc_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be retrying. @@s39@@","at":1798320197.814507}
');
INSERT INTO steps VALUES ('task_1239263936ae_1', 2, 'prt_2b43c8e95001TXCjLOSQq17fW7', '{"round":1,"kind":"tool","child":false,"tool":"question","text":"{\"questions\":[{\"header\":\"Choice\",\"options\":[{\"description\":\"a\",\"label\":\"A\"}],\"question\":\"Which?\"}]}","state":"running","at":1798320197.536}
');
INSERT INTO steps VALUES ('task_ac3a1c4c6655_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be interrupting. @@s40@@","at":1798320199.046556}
');
INSERT INTO steps VALUES ('task_5301b79ab29c_1', 1, 'prompt1', '{"round":1,"kind":"prompt","child":false,"text":"Be backing-off. @@s41@@","at":1798320199.896728}
');
INSERT INTO receipts VALUES ('task_f506f68e025c_1', 'cmd_54fb0e697260', '{"task_id":"task_f506f68e025c_1","session_id":"ses_d4bc47cdcffenVivi23fihIEmX","status":"cancelled","interrupted":false,"queued":0,"command_id":"cmd_54fb0e697260"}
');
INSERT INTO receipts VALUES ('task_de6e199f46c6_1', 'cmd_25201939bd36', '{"task_id":"task_de6e199f46c6_1","session_id":"ses_d4bc47a6effeovgTNnJiVqQppG","status":"queued","interrupted":true,"queued":1,"command_id":"cmd_25201939bd36"}
');
INSERT INTO receipts VALUES ('task_de6e199f46c6_1', 'cmd_031ed480ee6a', '{"task_id":"task_de6e199f46c6_1","session_id":"ses_d4bc47a6effeovgTNnJiVqQppG","status":"queued","interrupted":false,"queued":1,"command_id":"cmd_031ed480ee6a"}
');
INSERT INTO receipts VALUES ('task_934d30ad64c8_1', 'cmd_778dfcf359fb', '{"task_id":"task_934d30ad64c8_1","session_id":null,"status":"queued","interrupted":false,"queued":2,"command_id":"cmd_778dfcf359fb"}
');
INSERT INTO receipts VALUES ('task_b78e33eed54c_1', 'cmd_e239366f7fad', '{"task_id":"task_b78e33eed54c_1","session_id":"ses_d4bc443e0ffeiuUKKMvfEK5BSZ","status":"queued","interrupted":false,"queued":1,"command_id":"cmd_e239366f7fad"}
');
INSERT INTO receipts VALUES ('task_b1ba4795a456_1', 'cmd_cfbf728f7310', '{"task_id":"task_b1ba4795a456_1","session_id":"ses_d4bc3dc9bffeCHcgAYt4Rx8Ifa","status":"ok","interrupted":false,"queued":0,"command_id":"cmd_cfbf728f7310"}
');
INSERT INTO processes VALUES ('0807a92a-983d785548a7', 1180, 1798320064630, '');
INSERT INTO processes VALUES ('0807a92a-ce1a53229a36', 7762, 1798320194170, 'task_36d2964a17ec_1');
INSERT INTO apis VALUES ('{{HOME}}/bin/opencode 1.19.5', '');
CREATE INDEX tasks_by_run ON tasks (run_id, shelf);
CREATE INDEX tasks_by_age ON tasks (shelf, updated_at);
CREATE INDEX tasks_by_project ON tasks (project, shelf, updated_at);
CREATE INDEX tasks_by_name ON tasks (name) WHERE name IS NOT NULL;
CREATE INDEX tasks_asking ON tasks (run_id) WHERE asking;
CREATE TRIGGER count_move AFTER UPDATE OF shelf ON tasks
WHEN (old.shelf = 'finished') != (new.shelf = 'finished') BEGIN
    INSERT OR IGNORE INTO finished VALUES ('', 0), (new.project, 0);
    UPDATE finished SET tasks = tasks + iif(new.shelf = 'finished', 1, -1) WHERE project IN ('', new.project);
END;
CREATE TRIGGER count_removal AFTER DELETE ON tasks WHEN old.shelf = 'finished' BEGIN
    UPDATE finished SET tasks = tasks - 1 WHERE project IN ('', old.project);
END;
COMMIT;
