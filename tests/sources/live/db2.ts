import { createRequire } from 'node:module';
import { onTestFinished } from 'vitest';
import { parseDb2Url } from '@/server/databases/db2/connection-url';
import { connectDb2, type IbmDb } from '@/server/databases/db2/driver';
import { bits, Control } from '@/server/sources/db2/control-tables';
import { Sessions } from '@/server/sources/driver/session';
import { newId, type SourceDatabase, sqlOf } from '../contract-adapter';
import { closingWithTest, type LiveUrls, stepsOn } from './live';

const columns = (prefix: string) => `"${prefix}name" VARCHAR(200), "${prefix}amount" DECIMAL(12,2)`;

function withoutAutocommit(): IbmDb {
  const { Database } = createRequire(import.meta.url)('ibm_db') as IbmDb;
  return {
    Database: class extends Database {
      open = (settings: string) => Database.prototype.open.call(this, `${settings}AUTOCOMMIT=0;`);
    },
  };
}

export async function liveDb2({ url, adminUrl }: LiveUrls): Promise<SourceDatabase> {
  const address = parseDb2Url(adminUrl);
  const admin = new Sessions(() => connectDb2(address));
  const control = new Control(admin, address);
  const [schema, reader, tables] = [newId().toUpperCase(), parseDb2Url(url).user.toUpperCase(), [] as string[]];
  const ours = `WHERE SOURCE_OWNER = '${schema}'`;
  onTestFinished(async () => {
    for (const name of tables) await control.signal('CMD', 'CAPSTOP', `${schema}.${name}`);
    await control.catchUp();
    for (const name of ['PRUNCNTL', 'REGISTER']) await admin.query(`DELETE FROM ${control.table(name)} ${ours}`);
    await admin.close();
  });
  return {
    url,
    schema,
    /** With the rows that asnclp would write, since it does not run from here. */
    async createTable(name) {
      const [table, cd] = [`${schema}."${name}"`, `CD${name.toUpperCase()}`];
      const statements = [
        `CREATE TABLE ${table} ("id" INTEGER NOT NULL PRIMARY KEY, ${columns('')}) DATA CAPTURE CHANGES`,
        `CREATE TABLE ${schema}.${cd} (IBMSNAP_COMMITSEQ VARCHAR(16) FOR BIT DATA NOT NULL,
           IBMSNAP_INTENTSEQ VARCHAR(16) FOR BIT DATA NOT NULL, IBMSNAP_OPERATION CHAR(1) NOT NULL,
           "id" INTEGER, ${columns('')}, "Xid" INTEGER, ${columns('X')})`,
        `CREATE UNIQUE INDEX ${schema}.IX${cd} ON ${schema}.${cd} (IBMSNAP_COMMITSEQ, IBMSNAP_INTENTSEQ)`,
        `INSERT INTO ${control.table('REGISTER')} (SOURCE_OWNER, SOURCE_TABLE, SOURCE_VIEW_QUAL, GLOBAL_RECORD,
           SOURCE_STRUCTURE, SOURCE_CONDENSED, SOURCE_COMPLETE, CD_OWNER, CD_TABLE, PHYS_CHANGE_OWNER, PHYS_CHANGE_TABLE,
           DISABLE_REFRESH, ARCH_LEVEL, BEFORE_IMG_PREFIX, CONFLICT_LEVEL, CHG_UPD_TO_DEL_INS, CHGONLY, RECAPTURE,
           OPTION_FLAGS, STOP_ON_ERROR, STATE)
         VALUES ('${schema}', '${name}', 0, 'N', 1, 'Y', 'Y', '${schema}', '${cd}', '${schema}', '${cd}',
           0, '0801', 'X', '0', 'N', 'N', 'Y', 'NNNN', 'N', 'I')`,
        ...[table, `${schema}.${cd}`].map((granted) => `GRANT SELECT ON ${granted} TO USER ${reader}`),
      ];
      for (const sql of statements) await admin.query(sql);
      tables.push(name);
    },
    async connect() {
      const session = await closingWithTest(connectDb2(address, withoutAutocommit()));
      await session.query(`SET SCHEMA ${schema}`);
      return stepsOn(session, (step) => sqlOf(step) + (step.op === 'savepoint' ? ' ON ROLLBACK RETAIN CURSORS' : ''));
    },
    /** As retention pruning does, which takes minutes at its fastest. */
    async loseLog() {
      await admin.query(
        `UPDATE ${control.table('REGISTER')} SET CD_OLD_SYNCHPOINT = ${bits(await control.catchUp())} ${ours}`,
      );
      for (const name of tables) await admin.query(`DELETE FROM ${schema}.CD${name.toUpperCase()}`);
    },
    async dropConnections() {
      const sql = `SELECT APPLICATION_HANDLE AS "id" FROM TABLE(MON_GET_CONNECTION(NULL, -1)) WHERE SESSION_AUTH_ID = '${reader}'`;
      const ids = (await admin.query<{ id: string }>(sql)).map(({ id }) => id);
      await admin.query(`CALL SYSPROC.ADMIN_CMD('FORCE APPLICATION (${ids.join(', ')})')`);
    },
  };
}
