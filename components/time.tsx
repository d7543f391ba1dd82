/** Always UTC, like the times in tokens, logs and the CLI. */
export function Time({ iso }: { iso: string | null }) {
  if (iso === null) return <span className="text-muted">None</span>;
  return (
    <time dateTime={iso} title={iso} className="tabular-nums">
      <span className="text-muted">{iso.slice(0, 10)}</span> {iso.slice(11, 19)}
    </time>
  );
}
