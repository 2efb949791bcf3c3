BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE audit (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	batch BIGINT NOT NULL, 
	at DOUBLE NOT NULL, 
	actor TEXT NOT NULL, 
	action TEXT NOT NULL, 
	name TEXT NOT NULL, 
	"before" JSON, 
	"after" JSON, 
	undone BOOLEAN NOT NULL
);
INSERT INTO "audit" VALUES(1,1,1.79890456509805774691e+09,'ada','grant','drill.test',NULL,'{"site": "drill.test", "until": 4102444800, "client": null, "user": null, "group": "staff", "past_warning": false, "id": 1}',0);
INSERT INTO "audit" VALUES(2,2,1.79890456509898877149e+09,'ada','grant','harmful.test',NULL,'{"site": "harmful.test", "until": 4102444800, "client": "10.3.0.9", "user": null, "group": null, "past_warning": false, "id": 2}',0);
INSERT INTO "audit" VALUES(3,3,1.79890456510432910916e+09,'ada','label','cleared.test',NULL,'{"name": "cleared.test", "category": "health", "guess": null, "spot_check": false, "reviewer": "ada", "at": 1798904565.1037657}',0);
INSERT INTO "audit" VALUES(4,3,1.79890456510450386998e+09,'ada','label','clinic.test',NULL,'{"name": "clinic.test", "category": "health", "guess": "health", "spot_check": false, "reviewer": "ada", "at": 1798904565.1044629}',0);
INSERT INTO "audit" VALUES(5,3,1.79890456510459351537e+09,'ada','label','relabelled.test',NULL,'{"name": "relabelled.test", "category": "health", "guess": null, "spot_check": false, "reviewer": "ada", "at": 1798904565.1045663}',0);
INSERT INTO "audit" VALUES(6,3,1.79890456510467028621e+09,'ada','label','phish.test',NULL,'{"name": "phish.test", "category": "news", "guess": null, "spot_check": false, "reviewer": "ada", "at": 1798904565.1046426}',0);
INSERT INTO "audit" VALUES(7,4,1.79890456510901784901e+09,'kim','label','relabelled.test','{"name": "relabelled.test", "category": "health", "guess": null, "spot_check": false, "reviewer": "ada", "at": 1798904565.1045663}','{"name": "relabelled.test", "category": "gambling", "guess": null, "spot_check": false, "reviewer": "kim", "at": 1798904565.1089606}',0);
CREATE TABLE changes (
	name TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "changes" VALUES('relabelled.test',4);
INSERT INTO "changes" VALUES('phish.test',3);
INSERT INTO "changes" VALUES('clinic.test',3);
INSERT INTO "changes" VALUES('cleared.test',3);
CREATE TABLE claims (
	name TEXT NOT NULL, 
	owner TEXT NOT NULL, 
	until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE TABLE disputes (
	id INTEGER NOT NULL, 
	name TEXT NOT NULL, 
	host TEXT NOT NULL, 
	client TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	note TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	settled_by INTEGER, 
	PRIMARY KEY (id)
);
CREATE TABLE evidence (
	name TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	description TEXT NOT NULL, 
	terms JSON NOT NULL, 
	top JSON NOT NULL, 
	page BLOB, 
	PRIMARY KEY (name)
);
CREATE TABLE grants (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	site TEXT NOT NULL, 
	client TEXT, 
	user TEXT, 
	"group" TEXT, 
	past_warning BOOLEAN NOT NULL, 
	until DOUBLE NOT NULL
);
INSERT INTO "grants" VALUES(1,'drill.test',NULL,NULL,'staff',0,4102444800.0);
INSERT INTO "grants" VALUES(2,'harmful.test','10.3.0.9',NULL,NULL,0,4102444800.0);
CREATE TABLE models (
	id TEXT NOT NULL, 
	added_at DOUBLE NOT NULL, 
	note TEXT NOT NULL, 
	archive BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE reviews (
	name TEXT NOT NULL, 
	category TEXT, 
	guess TEXT, 
	spot_check BOOLEAN NOT NULL, 
	reviewer TEXT NOT NULL, 
	at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "reviews" VALUES('cleared.test','health',NULL,0,'ada',1.79890456510376572606e+09);
INSERT INTO "reviews" VALUES('clinic.test','health','health',0,'ada',1.79890456510446286198e+09);
INSERT INTO "reviews" VALUES('relabelled.test','gambling',NULL,0,'kim',1.79890456510896062846e+09);
INSERT INTO "reviews" VALUES('phish.test','news',NULL,0,'ada',1.79890456510464262964e+09);
CREATE TABLE settings (
	"key" TEXT NOT NULL, 
	value TEXT NOT NULL, 
	PRIMARY KEY ("key")
);
INSERT INTO "settings" VALUES('revision','4');
INSERT INTO "settings" VALUES('secret','3f177ee8793932cf09b6506ba30a74bc1574abb0539b646d13ba4b6a39cb0c07');
CREATE TABLE traffic (
	hour BIGINT NOT NULL, 
	action TEXT NOT NULL, 
	state TEXT NOT NULL, 
	category TEXT NOT NULL, 
	requests BIGINT NOT NULL, 
	PRIMARY KEY (hour, action, state, category)
);
CREATE TABLE verdicts (
	name TEXT NOT NULL, 
	site TEXT NOT NULL, 
	state TEXT NOT NULL, 
	guess TEXT, 
	confidence DOUBLE NOT NULL, 
	model_id TEXT NOT NULL, 
	judged_at DOUBLE NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	failures INTEGER NOT NULL, 
	seen TEXT, 
	runner_up TEXT, 
	title TEXT DEFAULT '' NOT NULL, 
	requests BIGINT DEFAULT '0' NOT NULL, 
	clients INTEGER DEFAULT '0' NOT NULL, 
	visited_at DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "verdicts" VALUES('casino.test','casino.test','labelled','gambling',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
INSERT INTO "verdicts" VALUES('soup.test','soup.test','labelled','food',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
INSERT INTO "verdicts" VALUES('rovers.test','rovers.test','labelled','sports',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
INSERT INTO "verdicts" VALUES('arcade.test','arcade.test','labelled','games',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
INSERT INTO "verdicts" VALUES('clinic.test','clinic.test','labelled','health',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
INSERT INTO "verdicts" VALUES('bets.clinic.test','clinic.test','labelled','gambling',0.99,'older',1.79890456506783246986e+09,4102444800.0,0,NULL,NULL,'',0,0,1.79890456506783246986e+09);
CREATE TABLE visitors (
	name TEXT NOT NULL, 
	client TEXT NOT NULL, 
	PRIMARY KEY (name, client)
);
CREATE INDEX ix_audit_batch ON audit (batch);
CREATE INDEX ix_audit_name ON audit (name);
CREATE INDEX ix_changes_revision ON changes (revision);
CREATE INDEX ix_disputes_name ON disputes (name);
CREATE INDEX ix_verdicts_site ON verdicts (site);
CREATE INDEX ix_verdicts_state ON verdicts (state, visited_at);
CREATE INDEX ix_verdicts_waiting ON verdicts (state, clients, requests, name, guess, runner_up, title) WHERE name = site AND state <> 'labelled';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('grants',2);
INSERT INTO "sqlite_sequence" VALUES('audit',7);
COMMIT;
