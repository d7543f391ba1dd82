import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { anyPostgresBinDir } from '@/demo/servers/any-postgres';
import { demoFile } from '@/demo/servers/demo-file';
import { startPostgres } from '@/demo/servers/postgres';
import { startShopWorkload } from './shop-workload';
import type { Part } from './stage';

const newPassword = () => randomBytes(12).toString('hex');

/** A busy shop database, replicated into a warehouse database. Tailrace gets no superuser on either. */
export const postgresShop: Part = async (stage) => {
  const server = await startPostgres({ binDir: await anyPostgresBinDir() });
  stage.onStop(() => server.stop());
  stage.say(`Started PostgreSQL ${server.version} from ${server.binDir}`);

  const passwords = { shop: newPassword(), cdc: newPassword(), etl: newPassword() };
  for (const statement of [
    `CREATE ROLE shop LOGIN PASSWORD '${passwords.shop}'`,
    `CREATE ROLE cdc LOGIN REPLICATION PASSWORD '${passwords.cdc}' IN ROLE shop`,
    `CREATE ROLE etl LOGIN PASSWORD '${passwords.etl}'`,
    'CREATE DATABASE shop OWNER shop',
    'CREATE DATABASE warehouse OWNER etl',
    'GRANT CREATE ON DATABASE shop TO cdc',
  ]) {
    await server.query('postgres', statement);
  }
  await server.query('shop', `SET ROLE shop; ${await readFile(demoFile('shop.sql'), 'utf8')}`);

  const shopUrl = server.url('shop', 'shop', passwords.shop);
  const workload = startShopWorkload(shopUrl);
  stage.watch(workload.ended);
  stage.onStop(workload.stop);

  const address = `127.0.0.1:${server.port}`;
  return {
    config: {
      connections: {
        shop: { url: `postgres://cdc:\${SHOP_PASSWORD}@${address}/shop` },
        warehouse: { url: `postgres://etl:\${WAREHOUSE_PASSWORD}@${address}/warehouse` },
      },
      groups: {
        shop: {
          connection: 'shop',
          tables: ['public.customers', 'public.products', 'public.orders', 'public.order_lines'],
        },
      },
      extractions: { 'to-warehouse': { group: 'shop', target: 'warehouse' } },
    },
    env: { SHOP_PASSWORD: passwords.cdc, WAREHOUSE_PASSWORD: passwords.etl },
    facts: { Source: shopUrl, Target: server.url('warehouse', 'etl', passwords.etl) },
  };
};
