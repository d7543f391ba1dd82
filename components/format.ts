// The locale is fixed, so that the server and the browser render the same text.
const counts = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const shortFigures = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

export function formatCount(count: number): string {
  return counts.format(count);
}

export function plural(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** A trickle does not round to nothing. */
export function formatRate(perSecond: number): string {
  return perSecond > 0 && perSecond < 1 ? '<1' : formatCount(perSecond);
}

export function formatBytes(bytes: number): string {
  const units = ['B', 'kB', 'MB', 'GB', 'TB'];
  let scale = 0;
  while (scale < units.length - 1 && bytes / 1000 ** scale >= 999.5) scale++;
  return `${shortFigures.format(bytes / 1000 ** scale)} ${units[scale]}`;
}

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (hours === 0) return `${minutes} min ${seconds % 60} s`;
  return hours < 24 ? `${hours} h ${minutes % 60} min` : `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** A query string, `?` included, of the values that are set. */
export function withQuery(values: Record<string, string | number | undefined>): string {
  const set = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return `?${new URLSearchParams(set.map(([name, value]) => [name, String(value)]))}`;
}
