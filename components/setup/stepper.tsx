import { Check } from 'lucide-react';

export function Stepper({ steps, current }: { steps: readonly string[]; current: string }) {
  const reached = steps.indexOf(current);
  return (
    <ol aria-label="Steps" className="flex items-center gap-3">
      {steps.map((step, at) => (
        <li
          key={step}
          aria-current={at === reached ? 'step' : undefined}
          className="flex items-center gap-2 font-medium text-muted not-last:flex-1 not-last:after:ml-1 not-last:after:h-px not-last:after:flex-1 not-last:after:bg-line-strong aria-[current]:text-ink"
        >
          <span
            className={`grid size-6 shrink-0 place-items-center rounded-full text-xs ${at === reached ? 'bg-ink text-canvas' : at < reached ? 'bg-good-soft text-good' : 'border border-line-strong'}`}
          >
            {at < reached ? <Check className="size-3.5" /> : at + 1}
          </span>
          <span className={at === reached ? undefined : 'max-sm:sr-only'}>{step}</span>
        </li>
      ))}
    </ol>
  );
}
