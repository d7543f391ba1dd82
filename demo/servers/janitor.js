// Runs beside a process that starts servers. Standard input lists what that process holds, and ends when it dies,
// however it dies. Whatever is still listed then is stopped or removed.
import { rm } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';

const graceMs = 5000;

function signalGroup(pid, signal) {
  try {
    return process.kill(-pid, signal);
  } catch {
    return false;
  }
}

async function endGroup({ pid, signal }) {
  const deadline = Date.now() + graceMs;
  signalGroup(pid, signal);
  while (signalGroup(pid, 0) && Date.now() < deadline) await sleep(20);
  signalGroup(pid, 'SIGKILL');
}

const held = new Map();
for await (const line of createInterface({ input: process.stdin })) {
  const { id, item } = JSON.parse(line);
  if (item) held.set(id, item);
  else held.delete(id);
}

const items = [...held.values()];
await Promise.all(items.filter((item) => item.pid).map(endGroup));
await Promise.allSettled(
  items.filter((item) => item.folder).map(({ folder }) => rm(folder, { recursive: true, force: true, maxRetries: 5 })),
);
