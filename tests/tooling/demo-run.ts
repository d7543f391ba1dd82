import pg from 'pg';
import { expect } from 'vitest';
import type { Child } from '@/demo/servers/child';

/** Waits until the demo runs, and gives what it printed, by label. */
export async function factsOf(demo: Child): Promise<(label: string) => string> {
  await demo.waitUntil(() => demo.output.includes('Ctrl-C stops everything'), 110_000);
  return (label) => new RegExp(`^  ${label} +(.+)$`, 'm').exec(demo.output)![1];
}

async function newestOrder(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return Number((await client.query('SELECT max(id) FROM orders')).rows[0].max);
  } finally {
    await client.end();
  }
}

export async function expectOrdersToArrive(fact: (label: string) => string): Promise<void> {
  // The first round may be met by the initial load. The second needs an order that was placed after it.
  for (let round = 0; round < 2; round++) {
    const placed = await newestOrder(fact('Source'));
    await expect.poll(() => newestOrder(fact('Target')), { timeout: 30_000, interval: 200 }).toBeGreaterThan(placed);
  }
}
