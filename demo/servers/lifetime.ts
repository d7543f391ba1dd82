import { spawn } from 'node:child_process';
import type { Writable } from 'node:stream';
import { demoFile } from './demo-file';

/** A process group with the signal that ends it quickly, or a folder. */
type Leftover = { pid: number; signal: NodeJS.Signals } | { folder: string };

let janitor: Writable | undefined;
let nextId = 0;

function startJanitor(): Writable {
  // Detached, so that a signal to our whole process group spares it.
  const child = spawn(process.execPath, [demoFile('servers/janitor.js')], {
    cwd: '/',
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  child.unref();
  return child.stdin;
}

/** Has `item` ended or removed when this process dies, even by SIGKILL. The returned function calls that off. */
export function cleanUpAfterDeath(item: Leftover): () => void {
  const input = (janitor ??= startJanitor());
  const id = nextId++;
  input.write(`${JSON.stringify({ id, item })}\n`);
  return () => void input.write(`${JSON.stringify({ id })}\n`);
}
