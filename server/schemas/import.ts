/** Far above a real installation's few dozen kilobytes. */
export const MAX_IMPORT_FILES = 500;
export const MAX_IMPORT_BYTES = 4 << 20;

/** In the order in which a report lists them. */
export const OUTCOMES = {
  'not-supported': 'Not supported',
  'carried-over': 'Carried over',
  'not-needed': 'Not needed',
} as const;
export type Outcome = keyof typeof OUTCOMES;

/** Of the files in a folder, those worth opening. Logs, log files and backups are not. */
export function mayHoldSettings(path: string): boolean {
  return /\.(cfg|conf|properties|rules?|txt)$/i.test(path) && !/(^|\/)(\.|__MACOSX\/)/.test(path);
}
