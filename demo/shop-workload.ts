import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const oldest = (status: string, count: number) =>
  `SELECT id FROM orders WHERE status = '${status}' ORDER BY id LIMIT ${count}`;

/** Each transaction, after its share of the traffic. */
const transactions: [weight: number, sql: string][] = [
  [40, 'SELECT place_order()'],
  [3, 'BEGIN; SELECT place_order(); ROLLBACK'],
  [2, 'BEGIN; SELECT sign_up(); SAVEPOINT basket; SELECT place_order(); ROLLBACK TO basket; COMMIT'],
  [3, 'SELECT sign_up(); SELECT place_order()'],
  [
    38,
    `WITH paid AS (UPDATE orders SET status = 'paid' WHERE id IN (${oldest('placed', 1)}) RETURNING *)
     UPDATE customers SET loyalty_points = loyalty_points + floor(total) FROM paid WHERE customers.id = customer_id`,
  ],
  [5, `DELETE FROM orders WHERE id IN (${oldest('placed', 1)})`],
  [5, `UPDATE orders SET status = 'shipped', shipped_at = now() WHERE id IN (${oldest('paid', 10)})`],
  [
    2,
    `UPDATE products SET price = greatest(1, price + up_to(5) - 3), updated_at = now()
     WHERE id % 20 = (SELECT up_to(20) - 1)`,
  ],
  [1, 'UPDATE products SET stock = stock + 500, updated_at = now() WHERE stock < 100'],
  // Keeps the tables small, however long the demo runs.
  [1, 'DELETE FROM orders WHERE id < (SELECT max(id) - 20000 FROM orders)'],
];

const weighted = transactions.flatMap(([weight, sql]) => Array<string>(weight).fill(sql));

/** About 40 to 120 transactions a second, swelling and ebbing once a minute. */
function pauseMs(): number {
  return 1000 / (80 + 40 * Math.sin((2 * Math.PI * Date.now()) / 60_000));
}

/** Runs the shop's business until it is stopped. `ended` rejects if the database fails it. */
export function startShopWorkload(url: string): { ended: Promise<void>; stop: () => Promise<void> } {
  let stopped = false;

  async function work(): Promise<void> {
    const client = new pg.Client({ connectionString: url, application_name: 'shop', ssl: false });
    // A dropped connection also fails the next query.
    client.on('error', () => {});
    await client.connect();
    try {
      while (!stopped) {
        await Promise.all([client.query(weighted[Math.floor(Math.random() * weighted.length)]!), sleep(pauseMs())]);
      }
    } finally {
      await client.end();
    }
  }

  const ended = work();
  return {
    ended,
    async stop() {
      stopped = true;
      await Promise.allSettled([ended]);
    },
  };
}
