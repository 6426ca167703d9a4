// Copies one project's conversations between OpenCode's database on the host and a session's.
// It follows database_server.js, and runs outside on the Bun in OpenCode's own program. Its input and output are JSON.
// It opens only the host's database, and trusts no row of another.
const { createHash } = require("node:crypto");
const { posix } = require("node:path");

const sessionTables = ["session", "session_v2"];
const messageTables = ["message", "part", "session_message", "session_part"];
// All that is copied of a conversation. Queued prompts, schedules and approvals would act on the other side.
const partTables = [...messageTables, "todo", "blob_ref"];
const sessionColumns = `id project_id parent_id fork_session_id fork_boundary slug directory path title version agent model cost
  summary_additions summary_deletions summary_files summary_diffs tokens_input tokens_output tokens_reasoning tokens_cache_read
  tokens_cache_write time_created time_updated time_idle time_viewed time_archived idle_outcome`.split(/\s+/);
const [WRITE, CREATE, NOFOLLOW] = [2, 4, 0x1000000];

class Store {
  #columns = new Map();
  constructor(all) {
    this.all = all;
  }
  transaction(mode, work) {
    this.all("BEGIN " + mode);
    try {
      work();
      this.all("COMMIT");
    } catch (error) {
      this.all("ROLLBACK");
      throw error;
    }
  }
  columns(table) {
    if (!this.#columns.has(table)) {
      const plain = this.all("SELECT 1 FROM sqlite_master WHERE name = ? AND type = 'table' AND rootpage > 0", table).length;
      this.#columns.set(table, plain ? this.all("SELECT name FROM pragma_table_info(?)", table).map((column) => column.name) : []);
    }
    return this.#columns.get(table);
  }
  rows(table, key, value) {
    const rows = this.columns(table).includes(key) ? this.all(`SELECT * FROM ${table} WHERE ${key} = ?`, value) : [];
    return rows.filter((row) => row[key] === value); // A session's table may match anything.
  }
  remove(table, key, value) {
    if (this.columns(table).includes(key)) this.all(`DELETE FROM ${table} WHERE ${key} = ?`, value);
  }
  // add inserts rows. With update, one whose key is taken gives its values to the row that is there.
  add(table, rows, update) {
    const known = this.columns(table);
    for (const row of known.length ? rows : []) {
      const names = known.filter((name) => name in row).map((name) => [name, `"${name.replaceAll('"', '""')}"`]);
      const conflict = update ? "UPDATE SET " + names.map(([, name]) => `${name} = excluded.${name}`) : "NOTHING";
      const sql = `INSERT INTO ${table} (${names.map(([, name]) => name)}) VALUES (${names.map(() => "?")}) ON CONFLICT DO ${conflict}`;
      this.all(sql, ...names.map(([name]) => row[name]));
    }
  }
  // conversations maps the ids of a project's to a text that changes when they do.
  conversations(table, project) {
    const found = new Map();
    const parts = messageTables.filter((name) => this.columns(name).includes("time_updated"));
    for (const row of this.columns(table).length ? this.all(`SELECT id, directory, title FROM ${table}`) : []) {
      if (typeof row.id != "string" || !within(row.directory, project)) continue;
      const counts = parts.map((name) => this.all(`SELECT count(*) n, max(time_updated) t FROM ${name} WHERE session_id = ?`, row.id)[0]);
      found.set(row.id, JSON.stringify([row.title, counts.filter((count) => count.n)]));
    }
    return found;
  }
}

const within = (dir, project) => typeof dir == "string" && posix.normalize(dir) == dir && (dir + "/").startsWith(project + "/");
const only = (row, names) => Object.fromEntries(names.filter((name) => name in row).map((name) => [name, row[name]]));
const isWhole = (blob) => createHash("sha256").update(blob.data).digest("hex") == blob.hash;

// copy replaces a conversation, unless another project has its id.
function copy(table, id, from, to, project) {
  from.transaction("DEFERRED", () => to.transaction("IMMEDIATE", () => {
    const [session] = from.rows(table, "id", id);
    const others = sessionTables.flatMap((name) => to.rows(name, "id", id)).filter((row) => !within(row.directory, project));
    if (!within(session.directory, project) || others.length) throw new Error("another project has its id");
    const projects = from.rows("project", "id", session.project_id).map((row) => ({
      ...only(row, ["id", "vcs", "time_created", "time_updated", "time_active"]),
      worktree: within(project, row.worktree) || row.worktree == "/" ? row.worktree : project,
      sandboxes: "[]",
    }));
    to.add("project", projects);
    to.add(table, [only(session, sessionColumns)], true);
    for (const name of partTables) {
      to.remove(name, "session_id", id);
      to.add(name, from.rows(name, "session_id", id));
    }
    to.add("blob", from.rows("blob_ref", "session_id", id).flatMap((ref) => from.rows("blob", "hash", ref.hash)).filter(isWhole));
    to.add("event_sequence", from.rows("event_sequence", "aggregate_id", id).map((row) => only(row, ["aggregate_id", "seq"])), true);
  }));
}

// furnish gives an empty database the tables of another, and its record of migrations.
function furnish(own, model) {
  own.all("PRAGMA journal_mode = WAL");
  own.transaction("IMMEDIATE", () => {
    for (const { sql } of model.all("SELECT sql FROM sqlite_master WHERE sql NOT NULL AND name NOT LIKE 'sqlite_%' ORDER BY rowid")) {
      own.all(sql);
    }
    for (const name of ["migration", "data_migration", "__drizzle_migrations"]) {
      if (model.columns(name).length) own.add(name, model.all(`SELECT * FROM ${name}`));
    }
  });
}

// adopt takes over the project's conversations from a database that all sessions once shared, and the logins made in it.
function adopt(own, earlier, project) {
  for (const table of sessionTables) {
    for (const id of earlier.conversations(table, project).keys()) copy(table, id, earlier, own, project);
  }
  if (earlier.columns("credential").length) own.add("credential", earlier.all("SELECT * FROM credential"));
}

function sync({ hostPath, ownPath, earlierPath, project, known }) {
  const host = hostPath && new Store(local(hostPath, WRITE));
  const earlier = earlierPath && new Store(remote(earlierPath, WRITE | NOFOLLOW));
  const own = new Store(remote(ownPath, WRITE | CREATE | NOFOLLOW));
  if (!own.all("SELECT 1 FROM sqlite_master LIMIT 1").length) furnish(own, earlier || host);
  if (earlier) adopt(own, earlier, project);
  const failed = {};
  for (const table of host ? sessionTables : []) {
    if (!host.columns(table).length || !own.columns(table).length) continue;
    const [theirs, ours] = [host.conversations(table, project), own.conversations(table, project)];
    for (const id of new Set([...theirs.keys(), ...ours.keys()])) {
      const [key, outside, inside] = [table + "/" + id, theirs.get(id), ours.get(id)];
      try {
        if (outside == inside) {
          known[key] = inside;
        } else if (!outside && inside == known[key]) {
          for (const name of partTables) own.remove(name, "session_id", id);
          own.remove(table, "id", id);
          delete known[key];
        } else if (!inside || inside == known[key]) {
          copy(table, id, host, own, project);
          known[key] = outside;
        } else if (!outside || outside == known[key]) {
          copy(table, id, own, host, project);
          known[key] = inside;
        } else {
          failed[id] = "it was continued both inside and outside the sandbox, and each side keeps its own version";
        }
      } catch (error) {
        failed[id] = error.message;
      }
    }
  }
  return { known, failed };
}
