// Only a confined process opens a database that a session wrote. It runs the SQL that comes on its input.
// Each call and each answer is a line of JSON.
const { Database } = require("bun:sqlite");
const { readSync, writeFileSync } = require("node:fs");

function encode(key, value) {
  return this[key] instanceof Uint8Array ? { base64: Buffer.from(this[key]).toString("base64") } : value;
}
const decode = (_, value) => (typeof value?.base64 == "string" ? Buffer.from(value.base64, "base64") : value);
const send = (fd, message) => writeFileSync(fd, JSON.stringify(message, encode) + "\n");

// receive returns nothing once the other end has gone. The two take turns, so nothing follows a line.
function receive(fd) {
  const chunks = [];
  while (chunks.at(-1)?.at(-1) != 10) {
    const chunk = Buffer.allocUnsafe(1 << 16);
    const size = readSync(fd, chunk);
    if (!size) return;
    chunks.push(chunk.subarray(0, size));
  }
  return JSON.parse(Buffer.concat(chunks).toString(), decode);
}

// local and remote return a function that runs one statement on a database, and returns its rows.
function local(path, flags) {
  const db = new Database(path, flags);
  db.exec("PRAGMA trusted_schema = OFF; PRAGMA cell_size_check = ON; PRAGMA busy_timeout = 10000");
  process.on("exit", () => db.close());
  return (sql, ...values) => db.query(sql).all(...values);
}

function remote(path, flags) {
  const [calls, answers] = [3, 4];
  return (sql, ...values) => {
    send(calls, { path, flags, sql, values });
    const { rows, error = "the process that reads it has ended" } = receive(answers) ?? {};
    if (!Array.isArray(rows)) throw new Error(String(error));
    return rows;
  };
}

function serve() {
  const opened = {};
  for (let call; (call = receive(0)); ) {
    try {
      opened[call.path] ??= local(call.path, call.flags);
      send(1, { rows: opened[call.path](call.sql, ...call.values) });
    } catch (error) {
      send(1, { error: error.message });
    }
  }
}
