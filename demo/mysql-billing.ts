import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from 'mysql2/promise';
import { demoFile } from '@/demo/servers/demo-file';
import { mysqlVersions, startMysql } from '@/demo/servers/mysql';
import { findProgram } from '@/demo/servers/programs';
import type { Part } from './stage';

const newPassword = () => randomBytes(12).toString('hex');
const PAUSE_MS = 25;

const pay = (ending: string) => `
  SET @wallet = 1 + FLOOR(RAND() * 500), @amount = ROUND(RAND() * 200 - 80, 2);
  BEGIN;
  INSERT INTO payments (wallet_id, amount, details)
  VALUES (@wallet, @amount, JSON_OBJECT('method', ELT(1 + @wallet % 3, 'card', 'transfer', 'voucher')));
  UPDATE wallets SET balance = balance + @amount WHERE id = @wallet;
  ${ending}`;

/** One round of the billing system's business. */
const round = [
  ...Array<string>(17).fill(pay('COMMIT')),
  pay('ROLLBACK'),
  "UPDATE payments SET state = 'settled' WHERE state = 'pending' ORDER BY id LIMIT 17",
  // Keeps the table small, however long the demo runs.
  'SET @last = (SELECT MAX(id) FROM payments); DELETE FROM payments WHERE id < @last - 20000',
];

async function keepBusy(connection: Connection, signal: AbortSignal): Promise<void> {
  for (let step = 0; !signal.aborted; step++) {
    await Promise.all([connection.query(round[step % round.length]!), sleep(PAUSE_MS)]);
  }
  connection.destroy();
}

/** A busy MySQL database, replicated into a second one and into the shop's PostgreSQL warehouse, with no superuser. */
export const mysqlBilling: Part = async (stage) => {
  const version = mysqlVersions.find((name) => findProgram(name)) ?? mysqlVersions[0];
  const server = await startMysql({ version, settings: { 'local-infile': 'ON', 'sync-binlog': '1' } });
  stage.onStop(() => server.stop());
  stage.say(`Started ${version} from ${server.binDir}`);

  const passwords = { billing: newPassword(), cdc: newPassword(), etl: newPassword() };
  await server.query(
    '',
    `${Object.entries(passwords)
      .map(([user, password]) => `CREATE USER ${user} IDENTIFIED BY '${password}';`)
      .join('')}
     CREATE DATABASE billing CHARACTER SET utf8mb4; CREATE DATABASE reporting CHARACTER SET utf8mb4;
     GRANT ALL ON billing.* TO billing; GRANT ALL ON reporting.* TO etl;
     GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO cdc; GRANT SELECT, LOCK TABLES ON billing.* TO cdc`,
  );
  await server.query('billing', await readFile(demoFile('mysql-billing.sql'), 'utf8'));

  const stop = new AbortController();
  const workload = keepBusy(await server.connect('billing'), stop.signal);
  stage.watch(workload);
  stage.onStop(() => {
    stop.abort();
    return Promise.allSettled([workload]);
  });

  const address = `127.0.0.1:${server.port}`;
  return {
    config: {
      connections: {
        billing: { url: `mysql://cdc:\${BILLING_PASSWORD}@${address}/billing` },
        reporting: { url: `mysql://etl:\${REPORTING_PASSWORD}@${address}/reporting` },
      },
      groups: { billing: { connection: 'billing', tables: ['billing.*'] } },
      extractions: {
        'billing-to-reporting': { group: 'billing', target: 'reporting' },
        'billing-to-warehouse': { group: 'billing', target: 'warehouse' },
      },
    },
    env: { BILLING_PASSWORD: passwords.cdc, REPORTING_PASSWORD: passwords.etl },
    facts: {
      Billing: server.url('billing', 'billing', passwords.billing),
      Reporting: server.url('reporting', 'etl', passwords.etl),
    },
  };
};
