const [armed, hits = '1'] = (process.env.TAILRACE_FAILPOINT ?? '').split(':');
let hitsLeft = Number(hits);

/**
 * Marks a step between "written" and "checkpointed". With `TAILRACE_FAILPOINT=name[:n]`,
 * the process dies as if by power loss when it gets there for the nth time.
 */
export function failpoint(name: string): void {
  if (name === armed && --hitsLeft === 0) process.kill(process.pid, 'SIGKILL');
}
