import { type Alert, isDuplicate, metadata } from '@/server/control/metadata';
import type { Condition } from '@/server/schemas/alerts';
import { readAlertsConfig } from './settings';

const KEPT_MS = 90 * 86_400_000;

/** A condition that holds. It must hold no row data and no secret, since it is sent out. */
export interface Finding {
  condition: Condition;
  /** Such as `logger shop`. */
  subject: string;
  message: string;
  fix?: string | null;
}

export const alertKey = ({ condition, subject }: { condition: string; subject: string }) => `${condition} ${subject}`;

export async function readFiring(): Promise<Map<string, Alert>> {
  const alerts = await (await metadata()).alert.findMany({ where: { firingKey: { not: null } } });
  return new Map(alerts.map((alert) => [alert.firingKey!, alert]));
}

/** Nothing happens if it is firing already. */
export async function fireAlert(finding: Finding): Promise<void> {
  const { condition, subject, message, fix } = finding;
  const firingKey = alertKey(finding);
  const { alert } = await metadata();
  if (await alert.findUnique({ where: { firingKey } })) return;
  const { channels, mute } = await readAlertsConfig();
  const firedAt = new Date();
  const notices = (mute.includes(condition) ? [] : Object.keys(channels)).map((channel) => ({
    channel,
    status: 'firing',
    dueAt: firedAt,
  }));
  await alert
    .create({ data: { condition, subject, firingKey, message, fix, firedAt, notices: { create: notices } } })
    .catch((error: unknown) => {
      // Another process was first.
      if (!isDuplicate(error)) throw error;
    });
}

/** Makes the alerts that were `firing` match the findings. Returns a line about each that fired or resolved. */
export async function reconcileAlerts(firing: Map<string, Alert>, findings: Finding[]): Promise<string[]> {
  const { alert } = await metadata();
  const found = new Map(findings.map((finding) => [alertKey(finding), finding]));
  const news: string[] = [];
  for (const [key, finding] of found) {
    const { message, fix } = finding;
    const known = firing.get(key);
    if (!known) {
      await fireAlert(finding);
      news.push(`Alert: ${message}`);
    } else if (known.message !== message) {
      await alert.update({ where: { id: known.id }, data: { message, fix } });
    }
  }
  for (const [key, { id, message }] of firing) {
    if (found.has(key)) continue;
    await resolveAlert(id);
    news.push(`Resolved: ${message}`);
  }
  return news;
}

/** Whoever was told that it fired is told that it is over. */
async function resolveAlert(id: number): Promise<void> {
  const { alert, alertNotice } = await metadata();
  const resolvedAt = new Date();
  const told = await alertNotice.findMany({ where: { alertId: id } });
  const notices = told.map(({ channel }) => ({ channel, status: 'resolved', dueAt: resolvedAt }));
  await alert.update({ where: { id }, data: { firingKey: null, resolvedAt, notices: { create: notices } } });
}

export async function forgetOldAlerts(nowMs: number): Promise<void> {
  await (await metadata()).alert.deleteMany({ where: { resolvedAt: { lt: new Date(nowMs - KEPT_MS) } } });
}
