-- Every project has its own pins of a shared server, nearly all with the same definitions. Each is kept once, since every
-- process checks the whole file as it starts. pins becomes a view, which takes the same SQL as PostgreSQL's table.
CREATE TABLE definitions (
  id         INTEGER PRIMARY KEY,
  digest     TEXT NOT NULL,
  definition TEXT NOT NULL
) STRICT;

CREATE INDEX definitions_by_digest ON definitions (digest);

CREATE TABLE pinned (
  scope          TEXT NOT NULL,
  kind           TEXT NOT NULL,
  name           TEXT NOT NULL,
  original       INTEGER NOT NULL,
  id             INTEGER NOT NULL REFERENCES definitions,
  person         TEXT NOT NULL,
  offered_digest TEXT NOT NULL,
  offered        TEXT NOT NULL,
  PRIMARY KEY (scope, kind, name),
  FOREIGN KEY (scope, kind) REFERENCES pin_sets ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

CREATE INDEX pinned_by_definition ON pinned (id);

INSERT INTO definitions (digest, definition) SELECT DISTINCT digest, definition FROM pins;
INSERT INTO pinned SELECT scope, kind, name, original, id, person, offered_digest, offered FROM pins JOIN definitions USING (digest, definition);
DROP TABLE pins;

CREATE VIEW pins AS SELECT scope, kind, name, original, digest, definition, person, offered_digest, offered FROM pinned JOIN definitions USING (id);

CREATE TRIGGER put_pin INSTEAD OF INSERT ON pins BEGIN
  INSERT INTO definitions (digest, definition) SELECT new.digest, new.definition
    WHERE NOT EXISTS (SELECT 1 FROM definitions WHERE digest = new.digest AND definition = new.definition);
  INSERT INTO pinned VALUES (new.scope, new.kind, new.name, new.original,
    (SELECT id FROM definitions WHERE digest = new.digest AND definition = new.definition), new.person, new.offered_digest, new.offered);
END;

CREATE TRIGGER drop_pin INSTEAD OF DELETE ON pins BEGIN
  DELETE FROM pinned WHERE scope = old.scope AND kind = old.kind AND name = old.name;
  DELETE FROM definitions WHERE digest = old.digest AND NOT EXISTS (SELECT 1 FROM pinned WHERE pinned.id = definitions.id);
END;
