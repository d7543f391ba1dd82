import { type Actor, authorize } from '@/server/control/actor';
import { audit } from '@/server/control/audit';
import { changeBetween, type SectionPlan } from '@/server/control/config/changes';
import { badConfig } from '@/server/control/config/definitions';
import { type ConfigDocument, parseConfig, type Path, pathKey } from '@/server/control/config/document';
import { templateOf } from '@/server/control/config/secret-values';
import { metadata, toJson } from '@/server/control/metadata';
import { openSecret, sealSecret } from '@/server/control/secrets';
import { withLock } from '@/server/control/workers/lease';
import { TailraceError } from '@/server/errors';
import { type AlertsConfig, alertsConfig, CHANNEL_SECRETS, type ChannelConfig } from '@/server/schemas/alerts';
import { checkChannel } from './channels';

const ONLY_ROW = { id: 1 };
const VARIABLE = /\$\{\w+\}/;

type Channels = AlertsConfig['channels'];

/** The section as the user wrote it, with `${NAME}` in place of each secret. */
export type AlertsTemplate = Partial<AlertsConfig>;

export async function readAlertsTemplate(): Promise<AlertsTemplate | undefined> {
  return (await (await metadata()).alertSettings.findUnique({ where: ONLY_ROW }))?.config as AlertsTemplate | undefined;
}

/** With `${NAME}` in place of each secret. */
export async function readAlertsConfig(): Promise<AlertsConfig> {
  return alertsConfig.parse(await readAlertsTemplate());
}

/** With their secrets. */
export async function readChannels(): Promise<Map<string, ChannelConfig>> {
  const sealed = (await (await metadata()).alertSettings.findUnique({ where: ONLY_ROW }))?.sealedSecrets;
  return new Map(Object.entries(sealed ? (JSON.parse(openSecret(sealed)) as Channels) : {}));
}

export async function exportAlerts(): Promise<{ alerts?: object }> {
  const alerts = await readAlertsTemplate();
  return alerts ? { alerts } : {};
}

/** The `alerts` section of a config. Where there is one, it replaces what is stored, channels included. */
export async function planAlerts(actor: Actor, document: ConfigDocument, prune: boolean): Promise<SectionPlan> {
  const { alerts: written } = document.values as { alerts?: object | null };
  const before = await readAlertsTemplate();
  const { alertSettings } = await metadata();
  if (written === undefined) {
    if (before && prune) authorize(actor, 'admin');
    return {
      changes: before ? [{ action: prune ? 'remove' : 'keep', kind: 'alerts', name: 'settings' }] : [],
      checks: [],
      async apply() {
        if (!before || !prune) return;
        await alertSettings.deleteMany();
        await audit(actor, 'remove', 'alert settings', { before });
      },
    };
  }

  const config = parseConfig(alertsConfig, written, ['alerts']);
  const stored = await readChannels();
  const [channels, templates]: [Channels, Channels] = [{}, {}];
  for (const [name, channel] of Object.entries(config.channels)) {
    const kept = stored.has(name) ? { secrets: stored.get(name)!, template: before!.channels![name]! } : undefined;
    [channels[name], templates[name]] = declareChannel(document, ['alerts', 'channels', name], channel, kept);
  }
  const old = before && { ...alertsConfig.parse(before), channels: Object.fromEntries(stored) };
  const changes = changeBetween('alerts', 'settings', old, { ...config, channels });
  // A channel makes this host call any address, and muting hides trouble from everyone.
  if (changes.length > 0) authorize(actor, 'admin');
  return {
    changes,
    checks: [],
    async apply() {
      if (changes.length === 0) return;
      const after = { ...written, channels: templates };
      const row = { config: toJson(after), sealedSecrets: sealSecret(JSON.stringify(channels)) };
      await alertSettings.upsert({ where: ONLY_ROW, create: { ...ONLY_ROW, ...row }, update: row });
      await audit(actor, before ? 'update' : 'create', 'alert settings', { before, after });
    },
  };
}

/** Changes part of the section. `edit` gets and returns it with `${NAME}` in place of each secret that is to stay. */
export async function editAlerts(actor: Actor, edit: (template: AlertsTemplate) => object): Promise<void> {
  authorize(actor, 'admin');
  await withLock(
    'config',
    () => undefined,
    async () => {
      const alerts = edit((await readAlertsTemplate()) ?? {});
      await (await planAlerts(actor, { values: { alerts } }, false)).apply();
    },
  );
}

/** Returns the channel with its secrets, and its template. */
function declareChannel(
  document: ConfigDocument,
  path: Path,
  written: ChannelConfig,
  kept: { secrets: ChannelConfig; template: ChannelConfig } | undefined,
): [ChannelConfig, ChannelConfig] {
  const [channel, template] = [{ ...written }, { ...written }];
  const place = written.webhook ? 'webhook' : 'smtp';
  // A stored secret goes only where it went before.
  const samePlace = kept && [kept.template[place], kept.secrets[place]].includes(written[place]);
  for (const key of CHANNEL_SECRETS) {
    const value = written[key];
    if (value === undefined) continue;
    const typed = document.written?.get(pathKey([...path, key]));
    if (samePlace && value === kept.template[key]) {
      channel[key] = kept.secrets[key];
    } else if (VARIABLE.test(value) && (typed ?? value) === value) {
      const message = 'A ${NAME} stands for the stored secret only while the address is unchanged.';
      throw badConfig([...path, key], message, 'Enter the secret itself.');
    } else if (key === 'smtp') {
      template[key] = templateOf(document, ['alerts', path.at(-1)!, key], typed ?? value);
    } else {
      // A webhook's secret may be any part of its URL.
      const variable = `${String(path.at(-1))}_${key}`.replace(/\W+/g, '_').replace(/^\d/, '_$&').toUpperCase();
      template[key] = typed && /^\s*\$\{\w+\}\s*$/.test(typed) ? typed.trim() : `\${${variable}}`;
    }
  }
  try {
    checkChannel(channel);
  } catch (error) {
    throw error instanceof TailraceError ? badConfig(path, error.message, error.fix) : error;
  }
  return [channel, template];
}
