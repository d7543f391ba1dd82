import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { Fix } from './fix';

const tones = {
  info: { icon: Info, box: 'bg-accent-soft', mark: 'text-accent' },
  good: { icon: CircleCheck, box: 'bg-good-soft', mark: 'text-good' },
  warn: { icon: TriangleAlert, box: 'bg-warn-soft', mark: 'text-warn' },
  bad: { icon: CircleAlert, box: 'bg-bad-soft', mark: 'text-bad' },
};

export function Callout({ tone = 'info', children }: { tone?: keyof typeof tones; children: ReactNode }) {
  const { icon: Icon, box, mark } = tones[tone];
  return (
    <div role={tone === 'bad' ? 'alert' : 'status'} className={`flex gap-2.5 rounded-md px-3 py-2.5 text-ink ${box}`}>
      <Icon className={`icon mt-0.5 ${mark}`} />
      <div className="min-w-0 flex-1 space-y-1.5 text-left wrap-anywhere whitespace-pre-line">{children}</div>
    </div>
  );
}

export interface Trouble {
  message: string;
  fix?: string | null;
}

/** An error's cause and its way out. Shows nothing without one. */
export function ProblemNote({ problem, tone = 'bad' }: { problem?: Trouble | null; tone?: 'bad' | 'warn' }) {
  if (!problem) return null;
  return (
    <Callout tone={tone}>
      <p className="font-medium">{problem.message}</p>
      {problem.fix && <Fix text={problem.fix} />}
    </Callout>
  );
}
