import cronstrue from 'cronstrue';
import { createTask, parse, type ScheduledTask, validateDetailed } from 'node-cron';
import { TailraceError } from '@/server/errors';

const MINUTE_MS = 60_000;
const DAY_MS = 86_400_000;
/** More days than a year has, so that every month's length and every weekday is seen. */
const DAYS_SEEN = 400;

export interface Schedule {
  schedule: string;
  timeZone: string;
}

/** Throws unless it is a cron expression that comes due. */
export function checkSchedule(schedule: Schedule): void {
  const { valid, errors } = validateDetailed(expressionOf(schedule));
  const refusal = (cause: string) =>
    new TailraceError(
      'bad-config',
      `The schedule cannot be used: ${cause}.`,
      'Give minute, hour, day, month and weekday, as in "30 2 * * 1-5" for 02:30 on weekdays.',
    );
  if (!valid) throw refusal(errors[0]!.message.replace(/\.$/, ''));
  try {
    nextRuns(schedule, 1);
  } catch {
    throw refusal('it never comes due');
  }
}

export function describeSchedule(schedule: Schedule): string {
  // Unlike the system's cron, node-cron wants both the day of the month and the weekday to match.
  const options = { use24HourTimeFormat: true, logicalAndDayFields: true, verbose: true };
  try {
    return `${cronstrue.toString(expressionOf(schedule), options)} (${schedule.timeZone})`;
  } catch {
    return `${schedule.schedule} (${schedule.timeZone})`;
  }
}

/** A time that the clocks skip in spring comes due when they jump. One that they repeat in autumn comes due once. */
export function nextRuns(schedule: Schedule, count: number): Date[] {
  const expression = expressionOf(schedule);
  const usual = usingTask(expression, schedule.timeZone, (task) => task.getNextRuns(count)).map(Number);
  const skipped = skippedRuns(expression, schedule.timeZone, Date.now(), usual.at(-1)!);
  const times = [...new Set([...usual, ...skipped])].sort((a, b) => a - b);
  return times.slice(0, count).map((ms) => new Date(ms));
}

/** The longest time between two runs when the one between them is missed, by the wall clock. */
export function longestGapWithMissMs(schedule: Schedule): number {
  const { second, minute, hour, dayOfMonth, month, dayOfWeek } = parse(expressionOf(schedule));
  const seconds = second.toSorted((a, b) => a - b).slice(0, 2);
  const times = hour
    .flatMap((h) => minute.flatMap((m) => seconds.map((s) => ((h * 60 + m) * 60 + s) * 1000)))
    .sort((a, b) => a - b);
  const eachDay = `0 0 ${dayOfMonth.join()} ${month.join()} ${dayOfWeek.join()}`;
  const count = Math.ceil((DAYS_SEEN * month.length) / 12 / (dayOfMonth.length < 28 && dayOfWeek.length < 7 ? 8 : 1));
  const days = usingTask(eachDay, 'UTC', (task) => task.getNextRuns(count)).map(Number);
  const timeOf = (run: number) => days[Math.floor(run / times.length)]! + times[run % times.length]!;
  let longest = 0;
  for (let run = 2; run < days.length * times.length; run++) longest = Math.max(longest, timeOf(run) - timeOf(run - 2));
  return longest;
}

function expressionOf({ schedule }: Schedule): string {
  return schedule.trim().replace(/\s+/g, ' ');
}

/** node-cron works the times out. The timer is ours, in the metadata, so that it outlasts a restart. */
function usingTask<Result>(expression: string, timezone: string, use: (task: ScheduledTask) => Result): Result {
  const task = createTask(expression, () => undefined, { timezone });
  try {
    return use(task);
  } finally {
    void task.destroy();
  }
}

/** The moments at which the clocks jump over a run, which node-cron would leave out. */
function skippedRuns(expression: string, timeZone: string, fromMs: number, toMs: number): number[] {
  const format = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' });
  const offsetAt = (ms: number) => Date.parse(`${format.format(ms).replace(' ', 'T')}Z`) - ms;
  const secondMs = parse(expression).second[0]! * 1000;
  const jumps: number[] = [];
  for (let startMs = fromMs - (fromMs % MINUTE_MS); startMs < toMs; startMs += 7 * DAY_MS) {
    let [low, high] = [startMs, startMs + 7 * DAY_MS];
    const [before, after] = [offsetAt(low), offsetAt(high)];
    if (after <= before) continue;
    while (high - low > MINUTE_MS) {
      const middle = low + Math.floor((high - low) / MINUTE_MS / 2) * MINUTE_MS;
      if (offsetAt(middle) === before) low = middle;
      else high = middle;
    }
    const lost = Array.from({ length: (after - before) / MINUTE_MS }, (_, at) => high + before + at * MINUTE_MS);
    if (usingTask(expression, 'UTC', (task) => lost.some((wallMs) => task.match(new Date(wallMs + secondMs))))) {
      jumps.push(high);
    }
  }
  return jumps;
}
