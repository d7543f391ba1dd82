export function Logo() {
  return (
    <span className="flex items-center gap-2 font-semibold tracking-tight">
      <svg viewBox="0 0 24 24" aria-hidden className="size-[1.45em]">
        <rect width="24" height="24" rx="6" className="fill-accent" />
        <path d="M5.5 8h13M9.5 12h9M13.5 16h5" strokeWidth="2" strokeLinecap="round" className="stroke-canvas" />
      </svg>
      Tailrace
    </span>
  );
}
