const INLINE_CHARACTERS = 90;

type Values = Record<string, unknown>;

const show = (value: unknown) => (typeof value === 'string' ? value : JSON.stringify(value));

function asValues(side: unknown): Values {
  if (side == null) return {};
  return typeof side === 'object' && !Array.isArray(side) ? (side as Values) : { items: side };
}

/** The keys that differ between the two sides of an audit record. Long ones fold away. */
export function AuditChange({ before, after }: { before: unknown; after: unknown }) {
  const [old, now] = [asValues(before), asValues(after)];
  const keys = [...new Set([...Object.keys(old), ...Object.keys(now)])].filter(
    (key) => show(old[key]) !== show(now[key]),
  );
  const lines = keys.map((key) => (
    <p key={key} className="text-xs/5 wrap-anywhere">
      <span className="text-muted">{key}: </span>
      {key in old && <del className="font-mono text-bad">{show(old[key])}</del>}
      {key in old && key in now && <span className="text-muted"> → </span>}
      {key in now && <ins className="font-mono no-underline">{show(now[key])}</ins>}
    </p>
  ));
  if (JSON.stringify(keys.map((key) => [old[key], now[key]])).length <= INLINE_CHARACTERS)
    return <div className="flex flex-wrap gap-x-4">{lines}</div>;
  return (
    <details>
      <summary className="cursor-pointer text-xs/5 text-muted hover:text-ink">{keys.join(', ')}</summary>
      {lines}
    </details>
  );
}
