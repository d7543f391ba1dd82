import { once } from 'node:events';
import { messageOf } from '@/server/errors';
import { pause } from './beat';
import { firstRunNotice, type RunningConsole, startConsole } from './console';

const RESTART_MS = 2000;

/** Starts the console, or throws why it cannot. From then until `stop`, it is started again whenever it ends. */
export async function keepConsole(
  address: { host: string; port: number },
  stop: AbortSignal,
  say: (message: string) => void,
): Promise<{ stopped: Promise<void> }> {
  const stopping = once(stop, 'abort');
  let running: RunningConsole | undefined = await startConsole(address);
  say(`The console is at ${running.url}`);
  for (const line of await firstRunNotice(running.url)) say(line);

  const keep = async () => {
    while (!stop.aborted) {
      await Promise.race([running?.exited, stopping]);
      if (!(await pause(RESTART_MS, stop))) break;
      say('The console has ended. Starting it again.');
      running = await startConsole(address).catch((error) => void say(messageOf(error)));
    }
    await running?.stop();
  };
  return { stopped: keep() };
}
