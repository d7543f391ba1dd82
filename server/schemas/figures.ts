// The locale is fixed, so that the server and the browser render the same text.
const shortFigures = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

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
