import { mkdir, writeFile } from 'node:fs/promises';
import { startDatabases, startSite } from './site';

const SHOP = `
  CREATE TABLE customers (id integer PRIMARY KEY, name text NOT NULL, email text);
  CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer, status text, total numeric(12,2));
  ALTER TABLE orders REPLICA IDENTITY FULL;
  INSERT INTO customers SELECT n, 'Customer ' || n, n || '@example.com' FROM generate_series(1, 5) n;
  INSERT INTO orders SELECT n, n, 'placed', n * 10 FROM generate_series(1, 5) n`;

const CHANGES = `
  INSERT INTO orders VALUES (6, 1, 'placed', 19.99);
  UPDATE orders SET status = 'paid' WHERE id = 6;
  UPDATE customers SET name = 'Zoë <b>O''Brien</b>' WHERE id = 1;
  DELETE FROM orders WHERE id = 5`;

/** One PostgreSQL and one `tailrace start`, in which the group `shop` feeds the extraction `to-warehouse`. */
export default async function setUp() {
  const [{ server, postgres: databases }, { url, tailrace, listener }] = await Promise.all([
    startDatabases(),
    startSite(),
  ]);
  await databases.create('shop', SHOP);
  await databases.create('warehouse');
  await tailrace.apply({
    connections: { shop: { url: databases.url('shop') }, warehouse: { url: databases.url('warehouse', 'app') } },
    groups: { shop: { connection: 'shop', tables: ['public.customers', 'public.orders'] } },
    extractions: { 'to-warehouse': { group: 'shop', target: 'warehouse' } },
  });
  await databases.query('shop', CHANGES);
  await tailrace.wait('to-warehouse');
  process.env.BROWSER_TEST_SITE = JSON.stringify({ url, home: tailrace.home, postgres: databases.superuserUrl });

  return async () => {
    await mkdir('test-results', { recursive: true });
    await writeFile('test-results/tailrace-start.log', listener.output.stderr);
    await tailrace.remove();
    await server.stop();
  };
}
