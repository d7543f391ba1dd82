import { channel } from 'node:diagnostics_channel';

const [armed, hits = '1'] = (process.env.TAILRACE_FAILPOINT ?? '').split(':');
let hitsLeft = Number(hits);
const reached = channel('tailrace:failpoint');

/**
 * Marks a step between "written" and "checkpointed". With `TAILRACE_FAILPOINT=name[:n]`, the process is killed when it
 * gets there for the nth time. A preloaded module can also subscribe to the channel, as `npm run torture` does.
 */
export function failpoint(name: string): void {
  if (name === armed && --hitsLeft === 0) process.kill(process.pid, 'SIGKILL');
  reached.publish(name);
}
