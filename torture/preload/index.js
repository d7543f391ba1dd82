// Preloaded into every Tailrace process. A worker takes its orders from files in TORTURE_ORDERS.
import { subscribe } from 'node:diagnostics_channel';
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import './fsyncs.js';

if (process.send) {
  const orderFor = (what) => join(process.env.TORTURE_ORDERS, `${process.argv.slice(2).join(' ')}@${what}`);

  process.env.FULL_WHILE_EXISTS = orderFor('full-disk');
  await import('./full-disk.js');

  // It freezes at an armed failpoint, and leaves it to the run what happens there.
  subscribe('tailrace:failpoint', (step) => {
    const order = orderFor(step);
    if (!existsSync(order)) return;
    try {
      renameSync(order, `${order}.${process.pid}`);
    } catch {
      // The order was just withdrawn.
      return;
    }
    process.kill(process.pid, 'SIGSTOP');
  });
}
