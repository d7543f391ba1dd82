/** Without `percent`, it pulses. */
export function ProgressBar({ label, percent }: { label: string; percent?: number }) {
  return (
    <div role="progressbar" aria-label={label} aria-valuenow={percent} className="h-1 rounded-full bg-line">
      <div
        style={{ width: `${percent ?? 100}%` }}
        className={`h-full rounded-full bg-accent transition-[width] duration-1000 ease-linear ${percent === undefined ? 'opacity-50 motion-safe:animate-pulse' : ''}`}
      />
    </div>
  );
}
