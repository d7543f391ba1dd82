import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { type Alert, type AlertNotice, metadata } from '@/server/control/metadata';
import { TailraceError, toProblem } from '@/server/errors';
import { type ChannelConfig, type Condition, CONDITIONS } from '@/server/schemas/alerts';
import { type AlertMessage, send } from './channels';
import { readChannels } from './settings';

const FIRST_RETRY_MS = 10_000;
const LONGEST_RETRY_MS = 600_000;
/** About a day's worth. */
const MAX_ATTEMPTS = 150;

type Notice = AlertNotice & { alert: Alert };

/** Sends what is due, at least once. A channel hears that an alert fired before it hears that it resolved. */
export async function sendNotices(nowMs = Date.now(), stop?: AbortSignal): Promise<void> {
  const { alertNotice } = await metadata();
  const waiting = await alertNotice.findMany({
    where: { dueAt: { not: null } },
    include: { alert: true },
    orderBy: { id: 'asc' },
  });
  if (!waiting.some(({ dueAt }) => dueAt!.getTime() <= nowMs)) return;
  const channels = await readChannels();
  const sendInOrder = async (name: string) => {
    const heldUp = new Set<number>();
    for (const notice of waiting.filter(({ channel }) => channel === name)) {
      if (heldUp.has(notice.alertId) || notice.dueAt!.getTime() > nowMs) heldUp.add(notice.alertId);
      // After a failure the rest wait for the next round, or each could take a time-out.
      else if (stop?.aborted || !(await attempt(notice, channels.get(name), nowMs))) return;
    }
  };
  await Promise.all([...new Set(waiting.map(({ channel }) => channel))].map(sendInOrder));
}

export async function testChannel(actor: Actor, name: string): Promise<void> {
  authorize(actor, 'operator');
  const channels = await readChannels();
  const channel = channels.get(name);
  if (!channel) {
    const fix = channels.size > 0 ? `Use one of ${[...channels.keys()].join(', ')}.` : 'Add it under alerts.channels.';
    throw new TailraceError('not-found', `There is no alert channel ${name}.`, fix);
  }
  await audit(actor, 'test', `alert channel ${name}`);
  await send(channel, {
    id: 0,
    status: 'test',
    condition: 'test',
    subject: `channel ${name}`,
    title: `[Tailrace] Test of the channel ${name}`,
    message: `${actor.name} sent this to see that alerts arrive.`,
    fix: null,
    firedAt: new Date().toISOString(),
    resolvedAt: null,
    url: alertsUrl(),
  });
}

/** Returns false if it is to be tried again. */
async function attempt(notice: Notice, channel: ChannelConfig | undefined, nowMs: number): Promise<boolean> {
  const problem = channel
    ? await send(channel, messageOf(notice)).then(() => undefined, toProblem)
    : { message: 'The channel was removed.', retried: false };
  const again = !!problem?.retried && notice.attempts + 1 < MAX_ATTEMPTS;
  const delayMs = Math.min(FIRST_RETRY_MS * 2 ** notice.attempts, LONGEST_RETRY_MS);
  const { alertNotice } = await metadata();
  await alertNotice.updateMany({
    where: { id: notice.id },
    data: {
      attempts: notice.attempts + 1,
      dueAt: again ? new Date(nowMs + delayMs) : null,
      sentAt: problem ? null : new Date(),
      error: problem?.message ?? null,
    },
  });
  return !again;
}

function messageOf({ status, alert }: Notice): AlertMessage {
  const { id, condition, subject, message, fix } = alert;
  const resolved = status === 'resolved';
  return {
    id,
    status: resolved ? 'resolved' : 'firing',
    condition,
    subject,
    title: `[Tailrace] ${resolved ? 'Resolved' : 'Firing'}: ${CONDITIONS[condition as Condition]} (${subject})`,
    message,
    fix,
    firedAt: alert.firedAt.toISOString(),
    resolvedAt: resolved ? alert.resolvedAt!.toISOString() : null,
    url: alertsUrl(),
  };
}

function alertsUrl(): string | null {
  const base = process.env.TAILRACE_CONSOLE_URL;
  return base ? `${base.replace(/\/$/, '')}/alerts` : null;
}
