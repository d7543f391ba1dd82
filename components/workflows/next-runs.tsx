/** On the clock of the schedule's own zone, as its author thinks of them. */
export function NextRuns({ times, timeZone }: { times: string[]; timeZone: string }) {
  const format = new Intl.DateTimeFormat('en-GB', {
    timeZone,
    weekday: 'short',
    day: 'numeric',
    month: 'short',
    year: 'numeric',
    hour: '2-digit',
    minute: '2-digit',
    second: times.some((iso) => iso.slice(17, 19) !== '00') ? '2-digit' : undefined,
  });
  return (
    <ol aria-label="Next runs" className="flex flex-wrap gap-x-5 gap-y-0.5 text-muted tabular-nums">
      {times.map((iso) => (
        <li key={iso} className="first:text-ink">
          <time dateTime={iso} title={iso}>
            {format.format(new Date(iso))}
          </time>
        </li>
      ))}
    </ol>
  );
}
