export { formatBytes, formatDuration } from '@/server/schemas/figures';

// The locale is fixed, so that the server and the browser render the same text.
const counts = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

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

export function capitalize(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1);
}

/** A query string, `?` included, of the values that are set. */
export function withQuery(values: Record<string, string | number | undefined>): string {
  const set = Object.entries(values).filter(([, value]) => value !== undefined && value !== '');
  return `?${new URLSearchParams(set.map(([name, value]) => [name, String(value)]))}`;
}

/** The lines of a text area that hold anything. */
export function linesOf(text = ''): string[] {
  return text.split(/\r?\n/).flatMap((line) => line.trim() || []);
}
