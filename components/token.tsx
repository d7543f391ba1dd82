import { splitToken } from '@/server/changes/token';

/** One click selects the whole token, even one too long to show. `significant` is how many digits to emphasise. */
export function Token({ value, significant = value.length }: { value: string; significant?: number }) {
  const zeros = value.slice(0, significant).search(/[^0]|$/);
  return (
    <code title={value} className="block max-w-[40ch] truncate text-xs/5 text-muted select-all">
      {value.slice(0, zeros)}
      <span className="text-ink">{value.slice(zeros, significant)}</span>
      {value.slice(significant)}
    </code>
  );
}

export function SequenceToken({ value }: { value: string }) {
  return <Token value={value} significant={splitToken(value).position.length} />;
}
