import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { parseOracleUrl } from '@/server/databases/oracle/connection-url';
import { newId, type SourceDatabase } from '../contract-adapter';
import { closingWithTest, type LiveUrls, stepsOn } from './live';

/** For this long after DDL, a table cannot be read as of an SCN. */
const FLASHBACK_DELAY_MS = 6000;

export async function liveOracle({ url, adminUrl }: LiveUrls): Promise<SourceDatabase> {
  const { connectOracle } = await import('@/server/databases/oracle/driver');
  const [schema, reader] = [newId().toUpperCase(), parseOracleUrl(url).user.toUpperCase()];
  async function open(setting: string) {
    const session = await closingWithTest(connectOracle(parseOracleUrl(adminUrl)));
    await session.query(`ALTER SESSION SET ${setting}`);
    return session;
  }
  const [admin, root] = [await open("TIME_ZONE = '+00:00'"), await open('CONTAINER = CDB$ROOT')];
  await admin.query(`CREATE USER ${schema} NO AUTHENTICATION`);
  onTestFinished(async () => void (await admin.query(`DROP USER ${schema} CASCADE`)));
  await admin.query(`GRANT UNLIMITED TABLESPACE TO ${schema}`);
  return {
    url,
    schema,
    async createTable(name) {
      const table = `${schema}."${name}"`;
      await admin.query(
        `CREATE TABLE ${table} ("id" NUMBER(9) PRIMARY KEY, "name" VARCHAR2(200), "amount" NUMBER(12,2)) SEGMENT CREATION IMMEDIATE`,
      );
      await admin.query(`ALTER TABLE ${table} ADD SUPPLEMENTAL LOG DATA (ALL) COLUMNS`);
      await admin.query(`GRANT SELECT, FLASHBACK ON ${table} TO ${reader}`);
      await sleep(FLASHBACK_DELAY_MS);
    },
    connect: async () => stepsOn(await open(`CURRENT_SCHEMA = ${schema}`)),
    async loseLog() {
      const groups = await root.query('SELECT group# FROM v$log');
      for (let left = groups.length; left > 0; left--) await root.query('ALTER SYSTEM ARCHIVE LOG CURRENT');
      await root.query(`BEGIN
        FOR old IN (SELECT REGEXP_SUBSTR(name, '[^/]+$') AS file_name FROM v$archived_log WHERE name IS NOT NULL) LOOP
          BEGIN UTL_FILE.FREMOVE('TAILRACE_ARCHIVE', old.file_name); EXCEPTION WHEN UTL_FILE.INVALID_OPERATION THEN NULL; END;
        END LOOP; END;`);
    },
    async dropConnections() {
      const sql = `SELECT sid || ',' || serial# AS "id" FROM v$session WHERE username = :reader`;
      for (const { id } of await root.query<{ id: string }>(sql, { reader })) {
        // A busy session answers that it is marked for the kill.
        await root.query(`ALTER SYSTEM KILL SESSION '${id}' IMMEDIATE`).catch(() => undefined);
      }
    },
  };
}
