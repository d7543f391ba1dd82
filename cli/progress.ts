import { SingleBar } from 'cli-progress';
import { formatCount, formatDuration, formatRate } from '@/components/format';
import type { Activity } from '@/server/schemas/activity';
import { printable, say } from './output';

/** Where standard error is not a terminal, a line is printed this often. */
const PLAIN_LINE_MS = 10_000;

/** Shows long work on standard error: a bar while its size is known, and else one line of figures. */
export class Progress {
  #bar?: SingleBar;
  #lastLineMs = Date.now();
  #lastWait?: string;

  readonly show = ({ state, load, rows, rowsPerSecond, lagMs, waitingFor }: Activity): void => {
    if (waitingFor) this.waitingFor(waitingFor);
    const rate = `${formatRate(rowsPerSecond)} rows/s`;
    if (load)
      this.draw(
        `Loading ${formatCount(load.rows)} rows, ${rate}${load.leftMs ? `, about ${formatDuration(load.leftMs)} left` : ''}`,
        load.rows / Math.max(load.estimatedRows, load.rows, 1),
      );
    else if (state === 'running') this.draw(`${formatCount(rows)} rows, ${rate}, lag ${formatDuration(lagMs)}`);
  };

  readonly waitingFor = (what: string): void => {
    if (what !== this.#lastWait) this.say(`Waiting for ${what}.`);
    this.#lastWait = what;
  };

  readonly say = (message: string): void => {
    this.stop();
    say(message);
  };

  stop(): void {
    this.#bar?.stop();
    this.#bar = undefined;
  }

  /** `share` is how much of the work is done, from 0 to 1. */
  draw(text: string, share?: number): void {
    const line = share === undefined ? text : `${Math.floor(share * 100)}% ${text}`;
    if (process.stderr.isTTY) {
      if (!this.#bar) (this.#bar = newBar()).start(1, 0, { line, sized: share !== undefined });
      this.#bar.update(share ?? 0, { line, sized: share !== undefined });
    } else if (Date.now() - this.#lastLineMs >= PLAIN_LINE_MS) {
      this.#lastLineMs = Date.now();
      say(line);
    }
  }
}

const BAR_WIDTH = 24;

function newBar(): SingleBar {
  return new SingleBar({
    clearOnComplete: true,
    linewrap: true,
    format(_options, { progress }, { line, sized }: { line: string; sized: boolean }) {
      const bar = '█'.repeat(Math.round(progress * BAR_WIDTH)).padEnd(BAR_WIDTH, '░');
      return printable(sized ? `${bar} ${line}` : line);
    },
  });
}
